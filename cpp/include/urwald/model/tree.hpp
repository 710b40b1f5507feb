#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/detail/span.hpp"
#include "urwald/model/tree_draft.hpp"

namespace urwald {

using NodeId = std::uint32_t;

/// One fitted tree. The root is node 0, and a node's children come after it.
class Tree {
 public:
  explicit Tree(const TreeDraft& draft) : draft_(draft) {}

  std::size_t size() const { return draft_.nodes.size(); }
  std::uint64_t seed() const { return draft_.seed; }
  const std::vector<LevelOrder>& level_orders() const { return draft_.level_orders; }
  const std::vector<FeatureShare>& importances() const { return draft_.importances; }

  bool is_leaf(NodeId node) const { return draft_.nodes[node].left == 0; }
  NodeId left(NodeId split) const { return draft_.nodes[split].left; }
  NodeId right(NodeId split) const { return left(split) + 1; }
  std::uint32_t feature(NodeId split) const { return draft_.nodes[split].feature; }
  double threshold(NodeId split) const { return draft_.nodes[split].threshold; }
  bool missing_left(NodeId split) const { return draft_.nodes[split].missing_left; }

  /// The weight of the training rows in a leaf.
  double weight(NodeId leaf) const { return draft_.nodes[leaf].weight; }

  /// Calls `visit(index, value)` for each component of a regression leaf, or for each class that a
  /// classification leaf holds.
  template <class Visit>
  void for_each_value(NodeId leaf, const Visit& visit) const {
    const TreeDraft::Node& node = draft_.nodes[leaf];
    for (std::uint32_t i = 0; i < node.value_count; ++i) {
      const std::size_t at = node.first_value + i;
      visit(draft_.classes.empty() ? i : draft_.classes[at], draft_.values[at]);
    }
  }

  /// Null unless this tree splits `feature` as a category.
  const LevelOrder* level_order(std::uint32_t feature) const {
    const auto& orders = level_orders();
    const auto found = std::partition_point(
        orders.begin(), orders.end(), [&](const LevelOrder& o) { return o.feature < feature; });
    return found != orders.end() && found->feature == feature ? &*found : nullptr;
  }

  /// The rule of a split, for a cell that is NaN or that its Feature holds().
  bool goes_left(NodeId split, double cell) const {
    if (std::isnan(cell)) return missing_left(split);
    if (const LevelOrder* order = level_order(feature(split))) {
      const std::int32_t position = order->positions[static_cast<std::size_t>(cell)];
      return position == LevelOrder::kUnseen ? missing_left(split) : position <= threshold(split);
    }
    return cell <= threshold(split);
  }

 private:
  TreeDraft draft_;
};

}  // namespace urwald
