#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <vector>

#include "random_problem.hpp"
#include "urwald/train/level_order.hpp"
#include "urwald/train/plan_sampling.hpp"

namespace urwald::level_order_test {
namespace {

using namespace test;  // NOLINT(google-build-using-namespace)

Bag first_bag(const Problem& problem, const Options& options) {
  const SamplingPlan plan = plan_sampling(problem.dense(), options);
  Bag bag;
  Bagger(plan).draw(0, bag);
  return bag;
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
  const auto pilot = [](auto&&...) {  // With no other column, it has only its root.
    TreeDraft root;
    root.nodes.emplace_back().value_count = 1;
    root.values = {0};
    return Tree(root);
  };
  const detail::LevelOrderer orderer(data, options);
  return orderer.orders(first_bag(problem, options), 0, pilot)[0].positions;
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
    const Bag bag = first_bag(problem, options);
    for (std::size_t row = 0; row < problem.rows; ++row) {
      if (bag.draws[row] == 0 || splitter == Splitter::blind)
        problem.values[row] = heavy_tail(random);
    }
    EXPECT_EQ(positions(problem, options), before);
  }
}

}  // namespace
}  // namespace urwald::level_order_test
