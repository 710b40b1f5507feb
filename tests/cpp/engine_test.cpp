// The engine against the naive oracle, and against itself under changes that must not matter.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <queue>
#include <string>
#include <utility>
#include <vector>

#include "oracle.hpp"
#include "random_problem.hpp"
#include "urwald/criteria/builtin.hpp"
#include "urwald/detail/isa.hpp"
#include "urwald/train/trainer.hpp"

namespace urwald::test::engine_test {
namespace {

using detail::Isa;

Forest fit_on(Isa isa, int threads, const Dataset& data, const Options& options) {
  const Isa before = detail::active_isa().exchange(std::min(isa, detail::best_isa()));
  Forest forest = fit(data, options, {threads, {}});
  detail::active_isa() = before;
  return forest;
}

Forest fit_alone(const Dataset& data, const Options& options) {
  return fit(data, options, {1, {}});
}

class Engine : public ::testing::TestWithParam<std::pair<Fused, const char*>> {
 protected:
  /// Calls `check(problem, options, random)` on seeded problems, with all features at every node.
  /// `--gtest_random_seed=N` gives other problems.
  template <class Check>
  static void for_problems(std::size_t count, std::uint32_t least_rows, std::uint32_t most_rows,
                           const Check& check) {
    for (std::size_t i = 0; i < count && !HasFailure(); ++i) {
      Random random(detail::derive_seed(GTEST_FLAG_GET(random_seed), i * 1000 + most_rows));
      const auto rows = static_cast<std::size_t>(
          least_rows * std::pow(1.0 * most_rows / least_rows, random.uniform()));
      const std::size_t classes =
          impurity() == Fused::squared_error ? 0 : one_of(random, {2, 2, 2, 3, 4, 7, 17, 40, 100});
      Problem problem = random_problem(rows, classes, random);
      if (chance(random, 0.4)) problem.weights = random_weights(rows, random);
      Options options;
      options.trees = 1;
      options.seed = random.next();
      options.criterion = builtin_criterion(GetParam().second);
      options.bootstrap = chance(random, 0.5);
      options.max_features = problem.columns();
      options.min_samples_split = one_of(random, {2, 2, 6, 20});
      options.min_samples_leaf = one_of(random, {1, 1, 1, 2, 5, 40});
      options.min_weight_fraction_leaf = one_of(random, {0.0, 0.0, 0.0, 0.00317777, 0.1317777});
      SCOPED_TRACE(::testing::Message()
                   << "problem " << i << ": " << rows << " x " << problem.columns() << ", "
                   << classes << " classes, " << problem.weights.size() << " weights, bootstrap "
                   << options.bootstrap << ", leaves of " << options.min_samples_leaf << " and "
                   << options.min_weight_fraction_leaf);
      check(problem, options, random);
    }
  }

  static Fused impurity() { return GetParam().first; }

  /// Each instruction set must give the very tree that the oracle has judged.
  static void expect_exact(const Dataset& data, const Options& options) {
    const Forest forest = fit_on(Isa::baseline, 1, data, options);
    const Oracle oracle(data, options, impurity(), forest, 0);
    EXPECT_TRUE(oracle.splits_are_best());
    EXPECT_TRUE(oracle.is_fully_grown());
    EXPECT_TRUE(same_trees(forest, fit_on(Isa::avx2, 1, data, options))) << "avx2";
    EXPECT_TRUE(same_trees(forest, fit_on(Isa::avx512, 1, data, options))) << "avx512";
  }
};

TEST_P(Engine, SmallTreesAreExact) {
  for_problems(150, 2, 300, [](Problem& problem, const Options& options, Random&) {
    expect_exact(problem.dense(), options);
  });
}

TEST_P(Engine, LargeTreesAreExact) {
  for_problems(25, 300, 5000, [](Problem& problem, Options& options, Random& random) {
    options.max_depth = one_of(random, {3, 6, 12});
    expect_exact(problem.dense(), options);
  });
}

TEST_P(Engine, RootsOfMoreRowsThanSixteenBitsCountAreExact) {
  for_problems(2, 70'000, 80'000, [](Problem& problem, Options& options, Random&) {
    options.max_depth = 1;
    options.bootstrap = false;
    expect_exact(problem.dense(), options);
  });
}

TEST_P(Engine, TreesOfSparseInputAreExact) {
  for_problems(40, 2, 1500, [](Problem& problem, Options& options, Random& random) {
    const double zeros = one_of(random, {0.0, 0.7, 0.97});
    for (double& cell : problem.cells) cell = chance(random, zeros) ? 0 : cell;
    options.max_depth = 15;
    expect_exact(problem.sparse(), options);
  });
}

TEST_P(Engine, RandomCutsKeepTheLimits) {
  for_problems(40, 2, 600, [](Problem& problem, Options& options, Random& random) {
    options.splitter = one_of(random, {Splitter::random, Splitter::blind});
    const Dataset data = problem.dense();
    const Forest forest = fit_alone(data, options);
    EXPECT_TRUE(Oracle(data, options, impurity(), forest, 0).splits_are_best());
  });
}

TEST_P(Engine, ThreadsAndInstructionSetsChangeNothing) {
  for_problems(20, 50, 30'000, [](Problem& problem, Options& options, Random& random) {
    options.trees = problem.rows > 3000 ? 1 : 5;
    options.max_features = 1 + random.below(problem.columns());
    options.splitter = one_of(random, {Splitter::best, Splitter::best, Splitter::random});
    const Dataset data = chance(random, 0.2) ? problem.sparse() : problem.dense();
    const Forest forest = fit_on(Isa::avx512, 1, data, options);
    EXPECT_TRUE(same_trees(forest, fit_on(Isa::avx2, 2, data, options)));
    EXPECT_TRUE(same_trees(forest, fit_on(Isa::baseline, 3, data, options)));
  });
}

TEST_P(Engine, AWeightOfZeroIsNoRow) {
  for_problems(60, 5, 2000, [](Problem& problem, Options& options, Random& random) {
    problem.weights = random_weights(problem.rows, random);
    options.max_features = 1 + random.below(problem.columns());
    options.splitter = one_of(random, {Splitter::best, Splitter::best, Splitter::random});
    EXPECT_TRUE(same_trees(fit_alone(problem.dense(), options),
                           fit_alone(problem.without_weightless_rows().dense(), options)));
  });
}

TEST_P(Engine, AWeightOfTwoIsARepeatedRow) {
  for_problems(60, 5, 500, [](Problem& problem, Options& options, Random& random) {
    problem.weights.assign(problem.rows, 1);
    for (std::size_t row = 1; row < problem.rows; ++row) problem.weights[row] = random.below(4);
    for (double& value : problem.values) value = random.uniform();
    options.bootstrap = false;
    options.min_samples_split = 2;
    options.min_samples_leaf = 1;
    EXPECT_TRUE(same_trees(fit_alone(problem.dense(), options),
                           fit_alone(problem.repeated().dense(), options), 1e-13));
  });
}

TEST_P(Engine, GrowthStopsAtTheLeastDecrease) {
  for_problems(30, 20, 600, [](Problem& problem, Options& options, Random& random) {
    const Dataset data = problem.dense();
    const Forest full = fit_alone(data, options);
    const Verdict root = Oracle(data, options, impurity(), full, 0).nodes()[0];
    const Real least = root.gain * random.uniform() * random.uniform();
    options.min_impurity_decrease = std::max(0.0, static_cast<double>(least / root.weight));
    const Forest forest = fit_alone(data, options);
    const Oracle oracle(data, options, impurity(), forest, 0);
    EXPECT_TRUE(oracle.splits_are_best());
    EXPECT_TRUE(oracle.is_fully_grown(least));
    for (NodeId id = 0; id < oracle.nodes().size(); ++id) {
      const Verdict& node = oracle.nodes()[id];
      EXPECT_TRUE(forest.trees[0]->is_leaf(id) || node.gain >= least - oracle.tolerance(node));
    }
  });
}

TEST_P(Engine, BestFirstGrowthSplitsTheBestLeaf) {
  for_problems(30, 20, 600, [](Problem& problem, Options& options, Random& random) {
    options.max_leaf_nodes = 2 + random.below(30);
    const Dataset data = problem.dense();
    const Forest forest = fit_alone(data, options);
    const Tree& tree = *forest.trees[0];
    const Oracle oracle(data, options, impurity(), forest, 0);
    EXPECT_TRUE(oracle.splits_are_best());
    const std::size_t leaves = (tree.size() + 1) / 2;
    EXPECT_LE(leaves, *options.max_leaf_nodes);
    EXPECT_TRUE(leaves == *options.max_leaf_nodes || oracle.is_fully_grown());

    // Replays the growth: no leaf that was passed over may have offered more than a split taken.
    std::priority_queue<std::pair<Real, NodeId>> splits;
    Real passed_over = 0;
    const auto reach = [&](NodeId id) {
      const Real gain = oracle.nodes()[id].best.value_or(0);
      if (tree.is_leaf(id)) passed_over = std::max(passed_over, gain);
      if (!tree.is_leaf(id)) splits.emplace(gain, id);
    };
    for (reach(0); !splits.empty();) {
      const auto [gain, id] = splits.top();
      splits.pop();
      EXPECT_GE(gain, passed_over - oracle.tolerance(oracle.nodes()[0]));
      reach(tree.left(id));
      reach(tree.right(id));
    }
  });
}

TEST_P(Engine, PruningMinimisesCostComplexity) {
  for_problems(30, 20, 600, [](Problem& problem, Options& options, Random& random) {
    const Dataset data = problem.dense();
    const Forest full = fit_alone(data, options);
    const Oracle before(data, options, impurity(), full, 0);
    const Verdict& root = before.nodes()[0];
    const Real price = std::abs(root.gain) * random.uniform() * random.uniform();
    std::vector<Real> least(before.nodes().size());
    for (auto id = static_cast<NodeId>(least.size()); id-- > 0;) {
      least[id] = before.nodes()[id].loss + price;
      if (full.trees[0]->is_leaf(id)) continue;
      least[id] =
          std::min(least[id], least[full.trees[0]->left(id)] + least[full.trees[0]->right(id)]);
    }

    options.ccp_alpha = static_cast<double>(price / root.weight);
    const Forest pruned = fit_alone(data, options);
    const Oracle after(data, options, impurity(), pruned, 0);
    EXPECT_TRUE(after.splits_are_best());
    Real cost = 0;
    for (NodeId id = 0; id < after.nodes().size(); ++id) {
      if (pruned.trees[0]->is_leaf(id)) cost += after.nodes()[id].loss + price;
    }
    EXPECT_LE(std::abs(cost - least[0]), 10 * before.tolerance(root));
  });
}

INSTANTIATE_TEST_SUITE_P(, Engine,
                         ::testing::Values(std::pair(Fused::gini, "gini"),
                                           std::pair(Fused::entropy, "entropy"),
                                           std::pair(Fused::squared_error, "squared_error")),
                         [](const auto& test) { return std::string(test.param.second); });

}  // namespace
}  // namespace urwald::test::engine_test
