#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "random_problem.hpp"
#include "urwald/train/bagging.hpp"
#include "urwald/train/plan_sampling.hpp"
#include "urwald/train/row_weights.hpp"

namespace urwald::bagging_test {
namespace {

using namespace test;  // NOLINT(google-build-using-namespace)
using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Pointwise;

/// Two classes, of which 1 has the first `rare` rows.
Problem imbalanced(std::size_t rows, std::ptrdiff_t rare) {
  Problem problem(rows, 1, 2);
  std::fill_n(problem.labels.begin(), rare, 1);
  return problem;
}

std::vector<Bag> bags(const Problem& problem, const Options& options, std::size_t count) {
  const SamplingPlan plan = plan_sampling(problem.dense(), options);
  const Bagger bagger(plan);
  std::vector<Bag> result(count);
  for (std::size_t i = 0; i < count; ++i) bagger.draw(i, result[i]);
  return result;
}

std::vector<double> class_draws(const Problem& problem, const Bag& bag) {
  std::vector<double> sums(2);
  for (std::size_t row = 0; row < problem.rows; ++row) sums[problem.labels[row]] += bag.draws[row];
  return sums;
}

TEST(Bags, WeightsAreExpectedDrawsUpToThreeAndThenAFactor) {
  Problem problem = imbalanced(100, 0);
  problem.weights.assign(100, 1);
  problem.weights[0] = 97;
  problem.weights[1] = 5;  // The mean is 2.
  std::vector<double> draws(3);
  for (const Bag& bag : bags(problem, {}, 4000)) {
    for (std::size_t row = 0; row < 3; ++row) draws[row] += bag.draws[row] / 4000.0;
    EXPECT_NEAR(bag.weight(0), bag.draws[0] * 48.5 / 3, 1e-4);
    EXPECT_EQ(bag.weight(1), bag.draws[1]);
  }
  EXPECT_THAT(draws, Pointwise(DoubleNear(0.1), {3.0, 2.5, 0.5}));
}

TEST(Bags, WithoutABootstrapEveryRowIsAsLikelyAndDrawnOnce) {
  Options options;
  options.bootstrap = false;
  options.sample_share = 0.3;
  std::vector<double> shares(20);
  for (const Bag& bag : bags(imbalanced(20, 0), options, 4000)) {
    EXPECT_EQ(std::count(bag.draws.begin(), bag.draws.end(), 1), 6);
    for (std::size_t row = 0; row < 20; ++row) shares[row] += bag.draws[row] / 4000.0;
  }
  EXPECT_THAT(shares, Each(DoubleNear(0.3, 0.03)));
}

TEST(Bags, ClassesGetTheirShareOrTheSame) {
  const Problem problem = imbalanced(100, 10);
  for (const bool bootstrap : {true, false}) {
    Options options;
    options.bootstrap = bootstrap;
    options.sampling = Sampling::balanced;
    for (const Bag& bag : bags(problem, options, 20))
      EXPECT_THAT(class_draws(problem, bag), ElementsAre(10, 10));
    options.sampling = Sampling::stratified;
    options.sample_count = 50;
    for (const Bag& bag : bags(problem, options, 20))
      EXPECT_THAT(class_draws(problem, bag), ElementsAre(45, 5));
    options.sample_count = 4;
    double rare = 0;
    for (const Bag& bag : bags(problem, options, 1000)) rare += class_draws(problem, bag)[1] / 1000;
    EXPECT_NEAR(rare, 0.4, 0.05);
  }
}

TEST(Bags, GroupsAreDrawnWholeAndMixedOnesBalancedByWeight) {
  Problem problem = imbalanced(120, 40);
  for (std::int64_t row = 0; row < 120; ++row) problem.groups.push_back(-7 * (row % 30));
  Options options;
  options.sampling = Sampling::balanced;
  for (const Bag& bag : bags(problem, options, 20)) {
    double excess = 0;
    for (std::size_t row = 0; row < 120; ++row) {
      EXPECT_EQ(bag.draws[row], bag.draws[row % 30]);
      excess += bag.weight(row) * (row < 40 ? 1 : -1);
    }
    EXPECT_EQ(std::accumulate(bag.draws.begin(), bag.draws.end(), 0U), 120U);
    EXPECT_NEAR(excess, 0, 1e-9);
  }
}

TEST(Bags, WholeProportionsKeepWholeWeights) {
  Problem problem = imbalanced(4, 1);
  problem.weights = {0.2, 0.3, 0, 0.7};
  Options options;
  options.bootstrap = false;
  const Bag bag = bags(problem, options, 1)[0];
  EXPECT_THAT(bag.draws, ElementsAre(2, 3, 0, 7));
  EXPECT_TRUE(bag.weights.empty());
}

TEST(Bags, WeightlessRowsAndCommonFactorsChangeNothing) {
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Problem problem = random_problem(1 + random.below(80), 3, random);
    problem.weights = random_weights(problem.rows, random);
    for (std::size_t row = 0; seed % 3 == 0 && row < problem.rows; ++row)
      problem.groups.push_back(random.below(20));
    Options options;
    options.bootstrap = chance(random, 0.6);
    options.sampling = static_cast<Sampling>(random.below(3));
    options.balance_each_bag = chance(random, 0.2);
    if (chance(random, 0.5)) options.sample_share = random.uniform();
    if (chance(random, 0.3)) options.class_weights = {1, 0.3, 20};

    Problem rest = problem.without_weightless_rows();
    const Bag bag = bags(problem, options, 1)[0];
    const Bag same = bags(rest, options, 1)[0];
    const double factor = one_of(random, {1e-300, 3.7, 1e300});
    for (double& weight : rest.weights) weight *= factor;
    const Bag scaled = bags(rest, options, 1)[0];
    EXPECT_EQ(scaled.draws, same.draws);
    double total = 0;
    for (std::size_t row = 0, kept = 0; row < problem.rows; ++row) {
      total += bag.weight(row);
      EXPECT_EQ(bag.draws[row] > 0, bag.weight(row) > 0);
      EXPECT_EQ(bag.weight(row), problem.weights[row] > 0 ? same.weight(kept) : 0);
      if (problem.weights[row] == 0) continue;
      EXPECT_NEAR(scaled.weight(kept), same.weight(kept), 1e-14 * same.weight(kept));
      ++kept;
    }
    EXPECT_GT(total, 0);
  }
}

TEST(Bags, ARowOfSeveralOutputsWeighsTheProductOfItsClasses) {
  Problem problem(5, 1, 2);
  problem.schema.outputs.push_back({{"a", "b", "c"}, {}, {}});
  problem.labels = {0, 0, 1, 0, 1, 1, 0, 2, 1, 0};
  Options options;
  options.class_weights = {1e200, 2e200, 1e200, 4e200, 0};
  const SamplingPlan plan = plan_sampling(problem.dense(), options);
  EXPECT_THAT(detail::row_weights(plan), ElementsAre(0.125, 0.25, 1, 0, 0.25));
  EXPECT_TRUE(plan.sample_weights.empty());
}

}  // namespace
}  // namespace urwald::bagging_test
