// The general search against the naive oracle and the fused searches, and criteria as structs.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "oracle.hpp"
#include "random_problem.hpp"
#include "urwald/criteria/builtin.hpp"
#include "urwald/criteria/prepared_criterion.hpp"
#include "urwald/detail/isa.hpp"
#include "urwald/split/median_losses.hpp"
#include "urwald/train/trainer.hpp"

namespace urwald::criteria_test {
namespace {

using namespace test;
using detail::Isa;

/// The same formulas without their fused search.
Options unfused(Options options, const Dataset& data) {
  options.criterion =
      std::make_shared<detail::PreparedCriterion>("general", options.criterion->prepare(data));
  return options;
}

Forest fit_with(Isa isa, const Dataset& data, const Options& options) {
  const Isa before = detail::active_isa().exchange(std::min(isa, detail::best_isa()));
  Forest forest = fit(data, options, {1, {}});
  detail::active_isa() = before;
  return forest;
}

Options one_tree(const Problem& problem, const char* criterion, Random& random) {
  Options options;
  options.trees = 1;
  options.seed = random.next();
  options.criterion = builtin_criterion(criterion);
  options.bootstrap = chance(random, 0.5);
  options.max_features = problem.columns();
  options.min_samples_split = 2;
  options.min_samples_leaf = one_of(random, {1, 1, 1, 2, 5, 40});
  options.min_weight_fraction_leaf = one_of(random, {0.0, 0.0, 0.0, 0.00317777, 0.1317777});
  return options;
}

class GeneralSearch : public ::testing::TestWithParam<const char*> {
 protected:
  static Fused impurity() { return builtin_criterion(GetParam())->fused(); }

  static Problem draw(std::size_t rows, Random& random) {
    const bool regression = impurity() == Fused::squared_error;
    return random_problem(rows, regression ? 0 : one_of(random, {2, 2, 3, 7, 26, 300}), random);
  }
};

TEST_P(GeneralSearch, FindsTheOraclesBestGainWithEveryInstructionSet) {
  for (std::uint64_t seed = 0; seed < 120 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const bool large = seed % 10 == 0;
    Problem problem = draw(2 + random.below(large ? 4000 : 250), random);
    if (chance(random, 0.4)) problem.weights = random_weights(problem.rows, random);
    const Dataset data = chance(random, 0.15) ? problem.sparse() : problem.dense();
    Options options = unfused(one_tree(problem, GetParam(), random), data);
    if (large) options.max_depth = 5;
    const Forest forest = fit_with(Isa::baseline, data, options);
    const Oracle oracle(data, options, impurity(), forest, 0);
    EXPECT_TRUE(oracle.splits_are_best());
    EXPECT_TRUE(oracle.is_fully_grown());
    EXPECT_TRUE(same_trees(forest, fit_with(Isa::avx2, data, options)));
    EXPECT_TRUE(same_trees(forest, fit_with(Isa::avx512, data, options)));
  }
}

TEST_P(GeneralSearch, GrowsTheFusedSearchsTrees) {
  for (std::uint64_t seed = 0; seed < 30 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Problem problem = draw(seed == 0 ? 40'000 : 2 + random.below(1500), random);
    for (double& y : problem.values) y = random.uniform();  // Outliers would blur the ties.
    const Dataset data = problem.dense();
    Options options = one_tree(problem, GetParam(), random);
    options.max_features = 1 + random.below(std::min<std::size_t>(problem.columns(), 3));
    options.splitter = one_of(random, {Splitter::best, Splitter::best, Splitter::random});
    options.max_depth = 30;
    EXPECT_TRUE(same_trees(fit(data, options), fit(data, unfused(options, data)), 1e-12));
  }
}

INSTANTIATE_TEST_SUITE_P(Criteria, GeneralSearch,
                         ::testing::Values("gini", "entropy", "squared_error"));

/// Replaces the targets by several outputs, with few classes and with many.
void draw_outputs(Problem& problem, Random& random) {
  const bool regression = problem.schema.task == Task::regression;
  const std::size_t outputs = one_of(random, {2, 3, 8, 19});
  problem.schema.outputs.resize(outputs);
  problem.values.resize(regression ? problem.rows * outputs : 0);
  problem.labels.resize(regression ? 0 : problem.rows * outputs);
  for (double& y : problem.values) y = random.uniform();
  for (std::size_t k = 0; k < outputs && !regression; ++k) {
    const std::uint32_t classes = one_of(random, {1, 2, 2, 2, 3, 4, 5, 60});
    problem.schema.outputs[k] = Problem(0, 0, classes).schema.outputs[0];
    for (std::size_t row = 0; row < problem.rows; ++row) {
      problem.labels[row * outputs + k] = static_cast<std::int32_t>(random.below(classes));
    }
  }
}

TEST(OutputsSearch, GrowsTheGeneralSearchsTreesWithEveryInstructionSet) {
  for (std::uint64_t seed = 0; seed < 100 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const bool regression = seed % 2 == 0;
    const std::size_t rows = 2 + random.below(seed < 4 ? 3000 : 300);
    Problem problem = random_problem(rows, regression ? 0 : 2, random);
    draw_outputs(problem, random);
    problem.weights.resize(chance(random, 0.4) ? rows : 0);
    for (double& weight : problem.weights) weight = 0.1 + random.uniform();
    const Dataset data = chance(random, 0.15) ? problem.sparse() : problem.dense();
    Options options = one_tree(problem, regression ? "squared_error" : "gini", random);
    options.splitter = one_of(random, {Splitter::best, Splitter::best, Splitter::random});
    const Forest forest = fit_with(Isa::baseline, data, options);
    EXPECT_TRUE(same_trees(forest, fit(data, unfused(options, data)), 1e-12));
    EXPECT_TRUE(same_trees(forest, fit_with(Isa::avx2, data, options)));
    EXPECT_TRUE(same_trees(forest, fit_with(Isa::avx512, data, options)));
  }
}

struct ScalarEntropy {
  double impurity(const Sums<double>& s) const {
    double bits = 0;
    for (std::size_t k = 0; k < s.size(); ++k) {
      if (s[k] > 0) bits -= s.mean(k) * std::log2(s.mean(k));
    }
    return bits;
  }
};

struct OwnSquaredError {
  std::array<double, 1> statistics(TrainingRow row) const { return {row.y}; }
  double leaf_value(const Sums<double>& s) const { return s.mean(0); }

  template <class T>
  T gain(const Sums<T>& left, const Sums<T>& right, const Sums<T>& parent) const {
    const T gap = left.mean(0) - right.mean(0);
    return where(left.count >= 3 && right.count >= 3,
                 gap * gap * left.weight * right.weight / parent.weight, -HUGE_VAL);
  }
};

TEST(StructCriteria, AreJudgedByTheOracle) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Random random(seed);
    const bool regression = seed % 2 == 0;
    Problem problem = random_problem(300, regression ? 0 : 5, random);
    for (double& y : problem.values) y = random.uniform();
    const Dataset data = problem.dense();
    Options options = one_tree(problem, "gini", random);
    options.criterion = regression ? make_criterion("own", OwnSquaredError{})
                                   : make_criterion("own", ScalarEntropy{});
    const Forest forest = fit(data, options);
    EXPECT_EQ(forest.estimates_target, !regression);
    if (regression) options.min_samples_leaf = std::max<std::size_t>(options.min_samples_leaf, 3);
    const Oracle oracle(data, options, regression ? Fused::squared_error : Fused::entropy, forest,
                        0);
    EXPECT_TRUE(oracle.splits_are_best());
    EXPECT_TRUE(oracle.is_fully_grown());
  }
}

TEST(MedianLosses, AreTheLeastAbsoluteErrorsEvenIfTheMedianJumpsAbout) {
  using detail::MedianLosses;
  constexpr std::uint32_t kRows = 200;
  for (const double growth : {1.0, 1.05, 2.0}) {
    // The rows come from both ends in turn, and with growth each outweighs those before it.
    Random random(0);
    std::vector<MedianLosses::Row> rows(kRows);
    std::vector<std::uint32_t> order(kRows);
    for (std::uint32_t i = 0; i < kRows; ++i) {
      order[i] = i % 2 == 0 ? i / 2 : kRows - 1 - i / 2;
      rows[order[i]] = {order[i] + random.uniform(), std::pow(growth, i)};
    }
    std::vector<MedianLosses::Fit> fits(kRows);
    MedianLosses().run(rows, order.data(), fits.data());
    for (std::size_t last = 0; last < kRows; ++last) {
      const auto loss = [&](double centre) {
        double sum = 0;
        for (std::size_t i = 0; i <= last; ++i) {
          sum += rows[order[i]].weight * std::abs(rows[order[i]].y - centre);
        }
        return sum;
      };
      double least = HUGE_VAL;
      for (std::size_t i = 0; i <= last; ++i) least = std::min(least, loss(rows[order[i]].y));
      ASSERT_NEAR(fits[last].loss, least, 1e-11 * (1 + least)) << growth << ' ' << last;
      ASSERT_NEAR(loss(fits[last].median), least, 1e-11 * (1 + least)) << growth << ' ' << last;
    }
  }
}

}  // namespace
}  // namespace urwald::criteria_test
