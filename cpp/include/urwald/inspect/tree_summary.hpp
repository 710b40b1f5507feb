#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "urwald/model/forest.hpp"

namespace urwald {

/// One tree as a forest of its own, which knows nothing of the training rows.
inline Forest single_tree(const Forest& forest, std::size_t index) {
  Forest single;
  single.schema = forest.schema;
  single.trees = {forest.trees.at(index)};
  single.width = forest.width;
  single.estimates_target = forest.estimates_target;
  single.criterion = forest.criterion;
  single.seed = forest.seed;
  return single;
}

/// A tree unpacked into one entry for each node.
struct TreeArrays {
  std::vector<std::int64_t> left;     ///< -1 in a leaf.
  std::vector<std::int64_t> right;    ///< -1 in a leaf.
  std::vector<std::int64_t> feature;  ///< -2 in a leaf.
  std::vector<double> threshold;      ///< -2 in a leaf.
  std::vector<std::uint8_t> missing_left;
  std::vector<double> weight;
  std::size_t depth = 0;
};

inline TreeArrays tree_arrays(const Tree& tree) {
  const std::size_t size = tree.size();
  TreeArrays arrays;
  arrays.left.assign(size, -1);
  arrays.right.assign(size, -1);
  arrays.feature.assign(size, -2);
  arrays.threshold.assign(size, -2);
  arrays.missing_left.assign(size, 0);
  arrays.weight.assign(size, 0);
  std::vector<std::size_t> height(size);
  for (auto node = static_cast<NodeId>(size); node-- > 0;) {
    if (tree.is_leaf(node)) {
      arrays.weight[node] = tree.weight(node);
      continue;
    }
    const NodeId left = tree.left(node);
    const NodeId right = tree.right(node);
    arrays.left[node] = left;
    arrays.right[node] = right;
    arrays.feature[node] = tree.feature(node);
    arrays.threshold[node] = tree.threshold(node);
    arrays.missing_left[node] = tree.missing_left(node) ? 1 : 0;
    arrays.weight[node] = arrays.weight[left] + arrays.weight[right];
    height[node] = 1 + std::max(height[left], height[right]);
  }
  arrays.depth = height[0];
  return arrays;
}

/// `width` values for each node: a leaf's own, and for a split the weighted mean of its leaves'.
inline std::vector<double> node_values(const Tree& tree, std::size_t width) {
  const std::vector<double> weight = tree_arrays(tree).weight;
  std::vector<double> values(tree.size() * width);
  for (auto node = static_cast<NodeId>(tree.size()); node-- > 0;) {
    double* own = &values[node * width];
    if (tree.is_leaf(node)) {
      tree.for_each_value(node, [&](std::size_t k, double value) { own[k] = value; });
      continue;
    }
    for (const NodeId child : {tree.left(node), tree.right(node)}) {
      const double share = weight[node] > 0 ? weight[child] / weight[node] : 0.5;
      for (std::size_t k = 0; k < width; ++k) own[k] += share * values[child * width + k];
    }
  }
  return values;
}

/// Each feature's share of the decrease in impurity, averaged over the trees that have a split.
inline std::vector<double> impurity_importance(const Forest& forest) {
  std::vector<double> shares(forest.schema.features.size());
  for (const auto& tree : forest.trees) {
    for (const FeatureShare& entry : tree->importances()) shares[entry.feature] += entry.share;
  }
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  if (total > 0) {
    for (double& share : shares) share /= total;
  }
  return shares;
}

}  // namespace urwald
