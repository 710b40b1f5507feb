#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "urwald/data/scale.hpp"
#include "urwald/limits.hpp"
#include "urwald/model/tree_draft.hpp"
#include "urwald/split/search.hpp"

namespace urwald::detail {

/// A tree, or a part of one, while it grows: its splits are still between ranks.
struct Sapling {
  struct Split {
    double gain;
    std::uint32_t node;
    std::int32_t below;  ///< The ranks on either side; -1 if the node has its threshold already.
    std::int32_t above;
    bool saw_missing;
  };

  TreeDraft tree;
  std::vector<Split> splits;

  /// Leaves only a root, and keeps the memory.
  void reset() {
    tree.nodes.assign(1, {});
    tree.values.clear();
    tree.classes.clear();
    splits.clear();
  }

  /// Puts the root of `part` in the place of node `at`. Returns what its other nodes' numbers rise
  /// by.
  std::uint32_t graft(std::uint32_t at, const Sapling& part) {
    const auto offset = static_cast<std::uint32_t>(tree.nodes.size() - 1);
    for (std::size_t i = 0; i < part.tree.nodes.size(); ++i) {
      TreeDraft::Node node = part.tree.nodes[i];
      if (node.left != 0) node.left += offset;
      if (node.value_count != 0) node.first_value += static_cast<std::uint32_t>(tree.values.size());
      (i == 0 ? tree.nodes[at] : tree.nodes.emplace_back()) = node;
    }
    tree.values.insert(tree.values.end(), part.tree.values.begin(), part.tree.values.end());
    tree.classes.insert(tree.classes.end(), part.tree.classes.begin(), part.tree.classes.end());
    for (Split split : part.splits) {
      split.node = split.node == 0 ? at : split.node + offset;
      splits.push_back(split);
    }
    return offset;
  }

  /// Turns ranks into thresholds, and sends gaps to the heavier child where training saw none.
  /// Returns the gains by node.
  std::vector<double> ripen(const std::vector<Scale>& scales) {
    // A leaf finds its values by a 32-bit index.
    check_limit(tree.values.size(), std::numeric_limits<std::uint32_t>::max(),
                "values in the leaves of one tree");
    std::vector<double> gains(tree.nodes.size());
    for (const Split& split : splits) {
      TreeDraft::Node& node = tree.nodes[split.node];
      gains[split.node] = std::max(split.gain, 0.0);
      if (split.above == kMissingRank) {
        node.threshold = kInfinity;
      } else if (split.below >= 0) {
        node.threshold = scales[node.feature].between(split.below, split.above);
      }
      if (!split.saw_missing) {
        node.missing_left = tree.nodes[node.left].weight >= tree.nodes[node.left + 1].weight;
      }
    }
    return gains;
  }
};

/// Impurity importance: each feature's share of the gains.
inline std::vector<FeatureShare> gain_shares(const TreeDraft& tree,
                                             const std::vector<double>& gains,
                                             std::size_t features) {
  std::vector<double> by_feature(features);
  std::vector<std::uint32_t> used;  // A small tree on a wide table uses few of the features.
  double total = 0;
  for (std::size_t i = 0; i < gains.size(); ++i) {
    const std::uint32_t feature = tree.nodes[i].feature;
    if (by_feature[feature] == 0 && gains[i] > 0) used.push_back(feature);
    by_feature[feature] += gains[i];
    total += gains[i];
  }
  std::sort(used.begin(), used.end());
  std::vector<FeatureShare> shares(used.size());
  for (std::size_t i = 0; i < used.size(); ++i) {
    shares[i] = {used[i], static_cast<float>(by_feature[used[i]] / total)};
  }
  return shares;
}

}  // namespace urwald::detail
