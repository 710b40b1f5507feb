#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <stdexcept>
#include <vector>

#include "urwald/inspect/imputer.hpp"
#include "urwald/inspect/outliers.hpp"
#include "urwald/inspect/proximity.hpp"
#include "urwald/inspect/quantiles.hpp"

namespace urwald::neighbors_test {
namespace {

TEST(Tally, AgreesWithAMapWhetherItListsOrScans) {
  detail::Random random(1);
  detail::Tally tally(10'000);
  for (const std::size_t adds : {0, 50, 20'000, 4'000}) {
    std::map<std::uint32_t, double> expected;
    std::map<std::uint32_t, double> found;
    const auto entries = tally.collect(adds, detail::Tally::Order::ascending, [&](const auto& add) {
      for (std::size_t i = 0; i < adds; ++i) {
        const std::uint32_t slot = random.below(10'000);
        add(slot, 0.5);
        expected[slot] += 0.5;
      }
    });
    for (const auto [slot, amount] : entries) {
      EXPECT_TRUE(found.empty() || found.rbegin()->first < slot);
      found[slot] = amount;
    }
    EXPECT_EQ(found, expected);
  }
}

/// Three noisy copies of one number, which is the target.
class Neighbours : public testing::Test {
 public:
  static constexpr std::size_t kRows = 300;

  Neighbours() {
    detail::Random random(0);
    for (std::size_t row = 0; row < kRows; ++row) {
      y.push_back(random.uniform());
      for (int j = 0; j < 3; ++j) cells.push_back(y.back() + 0.1 * random.uniform());
    }
    data.table = Table::row_major(cells.data(), kRows, 3);
    data.schema = {Task::regression, std::vector<Feature>(3), std::vector<Output>(1)};
    data.values = y;
    options.trees = 70;
  }

  std::vector<double> cells;
  std::vector<double> y;
  Dataset data;
  Options options;
};

TEST_F(Neighbours, WeightsGiveThePredictionAndTheQuantiles) {
  const Forest forest = fit(data, options);
  const Neighbors neighbors(forest, data);
  const ClosenessMatrix weights = closeness_matrix(neighbors, data.table, {Closeness::weight, {}});
  const std::vector<double> means = predict(forest, data.table);
  const std::vector<double> medians =
      QuantileForest(neighbors).quantiles(data.table, std::vector{0.5});
  for (std::size_t row = 0; row < kRows; ++row) {
    double mean = 0;
    double below = 0;
    double above = 0;
    for (auto i = weights.starts[row]; i < weights.starts[row + 1]; ++i) {
      const double target = y[weights.indices[i]];
      mean += weights.values[i] * target;
      below += target < medians[row] ? weights.values[i] : 0;
      above += target > medians[row] ? weights.values[i] : 0;
    }
    EXPECT_NEAR(mean, means[row], 1e-12);
    EXPECT_LE(std::max(below, above), 0.5 + 1e-9);
  }
}

TEST_F(Neighbours, ProximityCountsCommonLeaves) {
  const Forest forest = fit(data, options);
  const Neighbors neighbors(forest, data);
  const std::vector<NodeId> leaves = apply(forest, data.table);
  const NearestRows nearest = nearest_rows(neighbors, data.table, kRows, Closeness::proximity);
  for (std::size_t i = 0; i < nearest.indices.size(); i += 7) {
    double common = 0;
    for (std::size_t tree = 0; tree < 70; ++tree) {
      common += leaves[i / kRows * 70 + tree] == leaves[std::size_t{70} * nearest.indices[i] + tree]
                    ? 1
                    : 0;
    }
    EXPECT_EQ(nearest.values[i], common / 70);
  }
  const ClosenessMatrix top = closeness_matrix(neighbors, {Closeness::oob_proximity, 1});
  EXPECT_EQ(top.values, std::vector<double>(kRows, 1));
  std::vector<double> scores = outlier_scores(neighbors);
  EXPECT_NEAR(detail::median_of(scores), 0, 1e-12);
}

TEST(Mixture, AgreesWithASortWhetherItSelectsOrBisects) {
  detail::Random random(2);
  for (const std::uint32_t ranks : {1U, 256U, 257U, 3000U, 1U << 30}) {
    for (const std::uint32_t size : {1U, 8U, 512U}) {
      std::vector<detail::LeafDistributions> trees;
      std::vector<std::uint32_t> all;
      for (int tree = 0; tree < 5; ++tree) {
        std::vector<std::uint32_t> leaf(size);
        for (std::uint32_t& rank : leaf) rank = ranks - 1 - random.below(std::min(ranks, 9999U));
        std::sort(leaf.begin(), leaf.end());
        detail::Lists<detail::Entry> nodes{{0, size}, {}};
        for (const std::uint32_t rank : leaf) nodes.items.push_back({rank, 0.3});
        trees.emplace_back(nodes);
        all.insert(all.end(), leaf.begin(), leaf.end());
      }
      detail::Mates<detail::RankStep> mates;
      for (const detail::LeafDistributions& tree : trees) {
        mates.leaves.push_back({tree.items.data(), 0, tree.starts.back()});
        mates.total += tree.starts.back();
      }
      std::sort(all.begin(), all.end());
      std::vector<double> levels;
      for (std::size_t i = 1; i <= all.size(); ++i) {
        levels.push_back(static_cast<double>(i) / static_cast<double>(all.size()));
      }
      detail::Mixture mixture(ranks, trees.size(), levels);
      const auto found = mixture.quantiles(mates);
      ASSERT_EQ(std::vector(found.begin(), found.end()), all);
      detail::LeafBisection bisection(ranks, trees.size());
      bisection.load(mates);
      for (std::size_t i = 0; i < all.size(); ++i) {
        ASSERT_EQ(bisection.select(std::uint64_t{detail::RankStep::kWhole} / size * i + 9), all[i]);
      }
    }
  }
}

TEST_F(Neighbours, BothWaysToSumSquaredProximitiesAgree) {
  const Neighbors neighbors(fit(data, options), data);
  std::vector<std::int32_t> classes(kRows);
  for (std::size_t row = 0; row < kRows; row += 3) classes[row] = 1;
  EXPECT_EQ(detail::squares_by_trees(neighbors, classes, {}),
            detail::squares_by_rows(neighbors, classes, {}));
}

TEST_F(Neighbours, TheSearchAmongLargeLeavesFindsTheClosest) {
  options.max_depth = 1;
  const Neighbors neighbors(fit(data, options), data);
  ASSERT_TRUE(detail::ClosestMates::pays(mean_leaf(neighbors.index(Closeness::proximity, {})), 4));
  const NearestRows all = nearest_rows(neighbors, data.table, kRows, Closeness::proximity);
  const NearestRows few = nearest_rows(neighbors, data.table, 4, Closeness::proximity);
  for (std::size_t i = 0; i < few.indices.size(); ++i) {
    EXPECT_EQ(few.indices[i], all.indices[i / 4 * kRows + i % 4]);
  }
}

TEST_F(Neighbours, IntervalsAreQuantilesMovedByTheMargin) {
  const QuantileForest forest(Neighbors(fit(data, options), data));
  const std::vector<double> ends = forest.quantiles(data.table, std::vector{0.25, 0.75});
  const std::vector<double> wider =
      forest.intervals(data.table, std::vector{IntervalWidth{0.5, 1}});
  for (std::size_t i = 0; i < ends.size(); ++i) {
    EXPECT_EQ(wider[i], ends[i] + (i % 2 == 0 ? -1 : 1));
  }
  EXPECT_LT(forest.calibrate(0.5)[0], forest.calibrate(0.9)[0]);
  EXPECT_THROW(forest.calibrate(0.999), std::invalid_argument);
}

TEST_F(Neighbours, ImputersRecoverHiddenCells) {
  const std::vector<double> whole = cells;
  for (std::size_t i = 0; i < cells.size(); i += 10)
    cells[i] = std::numeric_limits<double>::quiet_NaN();
  for (const Imputation method : {Imputation::iterative, Imputation::proximity}) {
    const FilledTable filled = Imputer(data, {method, 5, 0.01, options}).transform(data.table);
    double error = 0;
    for (std::size_t i = 0; i < cells.size(); ++i)
      error += std::abs(filled.column(i % 3)[i / 3] - whole[i]);
    EXPECT_LT(error / 90, 0.08);  // The median is off by 0.25.
  }
}

}  // namespace
}  // namespace urwald::neighbors_test
