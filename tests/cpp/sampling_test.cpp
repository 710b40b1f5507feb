// Bags, level orders, fingerprints, the pruning path and the checks on input.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "random_problem.hpp"
#include "ranked_table_tests.hpp"
#include "urwald/inspect/out_of_bag.hpp"
#include "urwald/predict/predict.hpp"
#include "urwald/train/blank_forest.hpp"
#include "urwald/train/level_order.hpp"
#include "urwald/train/pruning.hpp"
#include "urwald/train/warm_start.hpp"

namespace urwald::sampling_test {
namespace {

using namespace test;  // NOLINT(google-build-using-namespace)
using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pointwise;
using ::testing::ThrowsMessage;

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

/// One column, whose levels take turns.
Problem with_levels(std::size_t rows, std::size_t levels, std::size_t classes) {
  Problem problem(rows, 1, classes);
  problem.set_levels(0, levels);
  for (std::size_t row = 0; row < rows; ++row)
    problem.cells[row] = static_cast<double>(row % levels);
  return problem;
}

std::vector<std::int32_t> positions(const Problem& problem, const Options& options) {
  const Dataset data = problem.dense();
  return detail::LevelOrderer(data, options).orders(bags(problem, options, 1)[0], 0)[0].positions;
}

std::size_t distinct_positions(const Problem& problem, const Options& options) {
  const std::vector<std::int32_t> all = positions(problem, options);
  std::set<std::int32_t> distinct(all.begin(), all.end());
  distinct.erase(LevelOrder::kUnseen);
  return distinct.size();
}

TEST(LevelOrders, TheBestSubsetIsAPrefix) {
  constexpr std::uint32_t kLevels = 7;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Random random(seed);
    const std::size_t classes = one_of(random, {0, 2, 3, 9});
    Problem problem = with_levels(150, kLevels, classes);
    for (std::int32_t& label : problem.labels)
      label = static_cast<std::int32_t>(random.below(classes));
    for (double& value : problem.values) value = heavy_tail(random);
    const auto score = [&](std::uint32_t subset) {
      std::vector<std::vector<double>> sums(2, std::vector<double>(classes + 1));
      std::vector<double> counts(2);
      for (std::size_t row = 0; row < problem.rows; ++row) {
        const std::uint32_t side = subset >> row % kLevels & 1;
        ++counts[side];
        sums[side][classes > 0 ? problem.labels[row] : 0] += classes > 0 ? 1 : problem.values[row];
      }
      const auto square = [](const auto& v) {
        return std::inner_product(v.begin(), v.end(), v.begin(), 0.0);
      };
      return square(sums[0]) / counts[0] + square(sums[1]) / counts[1];
    };
    Options options;
    options.bootstrap = false;
    const std::vector<std::int32_t> order = positions(problem, options);
    double best = 0;
    for (std::uint32_t subset = 1; subset + 1 < 1U << kLevels; ++subset)
      best = std::max(best, score(subset));
    double best_prefix = 0;
    for (std::uint32_t position = 0, subset = 0; position + 1 < kLevels; ++position) {
      subset |= 1U << (std::find(order.begin(), order.end(), position) - order.begin());
      best_prefix = std::max(best_prefix, score(subset));
    }
    EXPECT_NEAR(best_prefix, best, 1e-12 * best) << seed;
  }
}

TEST(LevelOrders, SmallLevelsArePooledUnlessTheirRowsAgree) {
  Random random(1);
  for (const std::size_t levels : {500, 3000}) {
    Problem problem = with_levels(3000, levels, 2);
    for (std::int32_t& label : problem.labels) label = chance(random, 0.3) ? 1 : 0;
    EXPECT_EQ(distinct_positions(problem, {}), 1U);
    Options all_rows;
    all_rows.bootstrap = false;
    EXPECT_EQ(distinct_positions(problem, all_rows), levels);
  }
  Problem problem = with_levels(3000, 500, 0);
  for (std::size_t row = 0; row < 3000; ++row) problem.values[row] = 1e9 + problem.cells[row];
  std::vector<std::int32_t> order = positions(problem, {});
  order.erase(std::remove(order.begin(), order.end(), LevelOrder::kUnseen), order.end());
  EXPECT_GT(order.size(), 490U);
  EXPECT_TRUE(std::is_sorted(order.begin(), order.end(), std::less_equal<>()));
}

TEST(LevelOrders, ThreeRowsALevelAreEnoughToTellWhichHalfOfManyClasses) {
  constexpr std::size_t kLevels = 1000;
  Random random(2);
  for (const std::uint32_t half : {4, 20, 50}) {
    Problem problem = with_levels(3 * kLevels, kLevels, std::size_t{2} * half);
    for (std::int32_t& label : problem.labels)
      label = static_cast<std::int32_t>(random.below(2 * half));
    EXPECT_EQ(distinct_positions(problem, {}), 1U) << half;

    for (std::size_t row = 0; row < problem.rows; ++row) {
      problem.labels[row] = static_cast<std::int32_t>(row % 2 * half + random.below(half));
    }
    const std::vector<std::int32_t> order = positions(problem, {});
    const auto seen = static_cast<std::int32_t>(distinct_positions(problem, {}));
    int agreement = 0;  // Of the two halves of the order with the odd and the even levels.
    for (std::size_t level = 0; level < kLevels; ++level) {
      if (order[level] == LevelOrder::kUnseen) continue;
      agreement += (2 * order[level] < seen) == (level % 2 == 0) ? 1 : -1;
    }
    EXPECT_GT(std::abs(agreement), 900) << half;
  }
}

TEST(LevelOrders, SizeableLevelsWithoutAnEffectStayApartInNoOrder) {
  Random random(4);
  Problem problem = with_levels(12'000, 40, 0);
  for (double& value : problem.values) value = random.uniform();
  EXPECT_EQ(distinct_positions(problem, {}), 40U);
  const std::vector<std::int32_t> before = positions(problem, {});
  for (double& value : problem.values) value = random.uniform();
  EXPECT_EQ(positions(problem, {}), before);
}

TEST(LevelOrders, ReadNoTargetOutsideTheBagAndBlindOnesNoneAtAll) {
  Random random(2);
  for (const Splitter splitter : {Splitter::best, Splitter::blind}) {
    Problem problem = with_levels(400, 20, 0);
    for (double& value : problem.values) value = random.uniform();
    Options options;
    options.splitter = splitter;
    const std::vector<std::int32_t> before = positions(problem, options);
    const Bag bag = bags(problem, options, 1)[0];
    for (std::size_t row = 0; row < problem.rows; ++row) {
      if (bag.draws[row] == 0 || splitter == Splitter::blind)
        problem.values[row] = heavy_tail(random);
    }
    EXPECT_EQ(positions(problem, options), before);
  }
}

TEST(Fingerprints, DependOnTheValuesAlone) {
  Random random(3);
  Problem problem(9000, 11, 2);
  for (double& cell : problem.cells)
    cell = one_of(random, {0.0, -0.0, 0.0, 1.0, -2.5, kNaN, -kNaN});
  std::vector<float> transposed(problem.cells.size());
  for (std::size_t i = 0; i < transposed.size(); ++i)
    transposed[i] = static_cast<float>(problem.cell(i % 9000, i / 9000));
  for (const bool levels : {false, true}) {
    if (levels) problem.set_levels(4, 2);
    if (levels) problem.cell(0, 4) = -1, transposed[std::size_t{4} * 9000] = NAN;
    const std::uint64_t plain = fingerprint(problem.dense().table, problem.schema, {1, {}});
    EXPECT_EQ(fingerprint(problem.sparse().table, problem.schema, {2, {}}), plain);
    EXPECT_EQ(fingerprint(Table::column_major(transposed.data(), 9000, 11), problem.schema), plain);
  }
}

TEST(Fingerprints, RefuseOtherData) {
  Problem problem = imbalanced(50, 5);
  std::iota(problem.cells.begin(), problem.cells.end(), 0);
  const Forest forest = detail::blank_forest(problem.dense(), {}, {});
  EXPECT_THAT(forest.schema.outputs[0].prior, ElementsAre(0.9, 0.1));
  const auto check = [&] { require_training_data(forest, problem.dense()); };
  EXPECT_NO_THROW(check());
  problem.labels[49] = 1;
  EXPECT_THAT(check, ThrowsMessage<std::invalid_argument>(HasSubstr("y is not")));
  std::swap(problem.cells[20], problem.cells[21]);
  EXPECT_THAT(check, ThrowsMessage<std::invalid_argument>(HasSubstr("X is not")));
}

TEST(Pruning, EachAlphaOfThePathCutsItsLink) {
  TreeDraft tree;
  tree.nodes.resize(9);
  tree.nodes[0].weight = 10;
  for (const auto& [node, left] : {std::pair(0, 1), {1, 3}, {2, 5}, {3, 7}})
    tree.nodes[node].left = left;
  const std::vector<double> gains{9, 1, 2, 5, 0, 0, 0, 0, 0};  // Nodes 1 and 3 go together.
  const detail::PruningPath path = detail::pruning_path(tree, gains);
  EXPECT_THAT(path.alphas, Pointwise(DoubleNear(1e-15), {0.0, 0.2, 0.3, 0.9}));
  EXPECT_THAT(path.rises, Pointwise(DoubleNear(1e-15), {0.0, 0.2, 0.8, 1.7}));
  std::vector<std::size_t> sizes;
  for (const double alpha : path.alphas) {
    TreeDraft pruned = tree;
    std::vector<double> rest = gains;
    detail::prune(pruned, rest, alpha);
    sizes.push_back(pruned.nodes.size());
  }
  EXPECT_THAT(sizes, ElementsAre(9, 7, 3, 1));
}

TEST(Input, ErrorsNameTheCause) {
  using Change = void (*)(Problem&, Options&);
  const std::vector<std::pair<std::string, Change>> cases{
      {"y contains NaN, first in row 2", [](auto& p, auto&) { p.values[2] = kNaN; }},
      {"y has 3 values", [](auto& p, auto&) { p.values.pop_back(); }},
      {"row 1 has -1", [](auto& p, auto&) { p.weights = {1, -1, kNaN, 1}; }},
      {"sample_weight is zero", [](auto& p, auto&) { p.weights = {0, 0, 0, 0}; }},
      {"groups has 1 entries", [](auto& p, auto&) { p.groups = {1}; }},
      {"too many trees", [](auto&, auto& o) { o.trees = kMaxTrees + 1; }},
      {"min_samples_leaf", [](auto&, auto& o) { o.min_samples_leaf = 0; }},
      {"ccp_alpha", [](auto&, auto& o) { o.ccp_alpha = kNaN; }},
      {"limit of 2000000000 draws", [](auto&, auto& o) { o.sample_share = 1e9; }},
      {"needs classification", [](auto&, auto& o) { o.sampling = Sampling::balanced; }},
      {"monotonic_cst has 2", [](auto&, auto& o) { o.monotonic = {1, 1}; }},
  };
  for (const auto& test : cases) {
    Problem problem(4, 1, 0);
    Options options;
    test.second(problem, options);
    EXPECT_THAT([&] { detail::blank_forest(problem.dense(), options, {}); },
                ThrowsMessage<std::invalid_argument>(HasSubstr(test.first)));
  }
}

TEST(Input, PastALimitNoCellIsRead) {
  const auto refuses = [](const Table& table, const Schema& schema, const char* message) {
    const Dataset data{table, schema, {}, {}, {}, {}};
    EXPECT_THAT([&] { detail::blank_forest(data, {}, {}); },
                ThrowsMessage<std::invalid_argument>(HasSubstr(message)));
  };
  const auto unreadable = [](std::size_t rows, std::size_t columns) {
    return Table::row_major<float>(nullptr, rows, columns);
  };
  Schema schema = Problem(1, 1, 2).schema;
  refuses(unreadable(kMaxRows + 1, 1), schema, "rows: 2000000001, and the limit is 2000000000");
  refuses(unreadable(1, kMaxColumns + 1), schema, "columns: 16777217, and the limit is 16777216");
  schema.outputs[0].classes.resize(kMaxClasses + 1);
  refuses(unreadable(1, 1), schema, "classes: 1048577, and the limit is 1048576");
  schema.outputs.assign(kMaxOutputs + 1, {});
  refuses(unreadable(1, 1), schema, "outputs: 65537, and the limit is 65536");
  schema.outputs.resize(1);
  schema.features[0].levels.resize(kMaxLevels + 1);
  EXPECT_THAT([&] { detail::check_sizes(unreadable(1, 1), schema); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("levels in column 0: 16777217")));
}

auto refusal(const char* message) {
  return ThrowsMessage<std::invalid_argument>(HasSubstr(message));
}

TEST(Input, ASchemaMustNotContradictItself) {
  Problem problem(4, 1, 0);
  problem.schema.outputs[0].classes = {"a", "b"};
  EXPECT_THAT([&] { fit(problem.dense()); }, refusal("regression, but an output has classes"));
  problem.schema.features[0].levels = {"a"};
  EXPECT_THAT([&] { fit(problem.dense()); }, refusal("column 0 is numeric, but has levels"));
}

TEST(Input, AFittedForestRefusesDataOfAnotherShapeOrTask) {
  Options options;
  options.trees = 2;
  const Forest forest = fit(Problem(4, 2, 2).dense(), options);
  const Problem narrower(4, 1, 2);
  EXPECT_THAT([&] { extend(*make_trainer(narrower.dense(), options), forest, 2, 1); },
              refusal("the number of features"));
  // Its values are the same numbers as the labels, so the fingerprints agree.
  EXPECT_THAT([&] { out_of_bag(forest, Problem(4, 2, 0).dense()); },
              refusal("fitted for classification"));
}

TEST(Bags, TheOutOfBagErrorOfAWideTableAddsUpAllItsBlocks) {
  constexpr std::size_t kRows = 5000;
  constexpr std::size_t kColumns = 20'000;  // So many that a block is 64 rows.
  Problem problem(kRows, 1, 0);
  std::iota(problem.cells.begin(), problem.cells.end(), 1);
  problem.values = problem.cells;
  Dataset data = problem.sparse();
  data.table = Table::from_sparse(data.table.sparse(), kRows, kColumns);
  data.schema.features.resize(kColumns);
  Options options;
  options.trees = 1;
  options.max_depth = 3;
  const Forest forest = fit(data, options);

  Bag bag;
  Bagger(forest.sampling).draw(forest.trees[0]->seed(), bag);
  const std::vector<double> answers = predict(forest, data.table);
  double squares = 0;
  double rows = 0;
  for (std::size_t row = 0; row < kRows; ++row) {
    if (bag.draws[row] > 0) continue;
    squares += std::pow(answers[row] - problem.values[row], 2);
    ++rows;
  }
  const double error = out_of_bag(forest, data, {1, {}}).error;
  EXPECT_NEAR(error, squares / rows, 1e-12 * error);
  EXPECT_EQ(out_of_bag(forest, data, {2, {}}).error, error);
}

TEST(Bags, TheOutOfBagScoreDoesNotDependOnTheTargetsUnit) {
  Problem problem(200, 1, 0);
  std::iota(problem.cells.begin(), problem.cells.end(), 0);
  Options options;
  options.trees = 10;
  const auto score = [&](double unit) {
    for (std::size_t row = 0; row < 200; ++row)
      problem.values[row] = std::sin(problem.cells[row] / 3) * unit;
    return out_of_bag(fit(problem.dense(), options), problem.dense()).score;
  };
  for (const Aggregation aggregation : {Aggregation::mean, Aggregation::oob_weighted}) {
    options.aggregation = aggregation;
    const double plain = score(1);
    EXPECT_LT(plain, 0.999);
    for (const double unit : {0x1p-900, 0x1p990}) EXPECT_NEAR(score(unit), plain, 1e-12);
  }
  EXPECT_THAT([&] { score(1e305); }, refusal("y is too large: row 1"));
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

TEST(Input, APlanFromAFileIsChecked) {
  SamplingPlan plan;
  plan.rows = 2;
  plan.groups = {0, 2};
  EXPECT_THROW(check_plan(plan), std::invalid_argument);
  plan.groups = {0, 1};
  plan.class_weights = {1, 2};
  EXPECT_THROW(check_plan(plan), std::invalid_argument);
  plan.labels = {0, 2};
  EXPECT_THROW(check_plan(plan), std::invalid_argument);
  plan.labels = {0, 1};
  EXPECT_NO_THROW(check_plan(plan));
}

}  // namespace
}  // namespace urwald::sampling_test
