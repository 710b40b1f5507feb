#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <utility>
#include <vector>

#include "urwald/train/pruning.hpp"

namespace urwald::pruning_test {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Pointwise;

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

}  // namespace
}  // namespace urwald::pruning_test
