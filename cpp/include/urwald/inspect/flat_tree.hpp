#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "urwald/model/tree.hpp"

namespace urwald::detail {

/// A tree that steps on cells as they are in the table, without a branch. A leaf leads to itself.
class FlatTree {
 public:
  struct Node {
    double threshold;
    NodeId left;
    std::uint32_t feature : 31;
    std::uint32_t missing_right : 1;
  };

  explicit FlatTree(std::size_t features) : orders_(features) {}

  void load(const Tree& tree) {
    for (const std::uint32_t feature : categorical_) orders_[feature] = {};
    categorical_.clear();
    // Each order follows an entry for a missing cell. Numeric splits read entry 0 and ignore it.
    positions_.assign(1, 0);
    for (const LevelOrder& order : tree.level_orders()) {
      categorical_.push_back(order.feature);
      orders_[order.feature] = {positions_.size(), static_cast<double>(order.positions.size())};
      positions_.push_back(kNaN);
      for (const std::int32_t position : order.positions) {
        positions_.push_back(position == LevelOrder::kUnseen ? kNaN : position);
      }
    }
    nodes_.resize(tree.size());
    for (NodeId id = 0; id < tree.size(); ++id) {
      nodes_[id] = tree.is_leaf(id) ? Node{std::numeric_limits<double>::infinity(), id, 0, 0}
                                    : Node{tree.threshold(id), tree.left(id), tree.feature(id),
                                           !tree.missing_left(id)};
    }
  }

  const Node& operator[](NodeId id) const { return nodes_[id]; }
  bool is_leaf(NodeId id) const { return nodes_[id].left == id; }

  /// Tree::child, for a cell that is NaN if it is missing. Starts to fetch the child.
  template <bool HasLevels>
  NodeId child(const Node& node, double cell) const {
    if constexpr (HasLevels) {
      // Both kinds of split do the same work: a branch between them cannot be predicted.
      const Order& order = orders_[node.feature];
      const auto entry = static_cast<std::int64_t>(std::min(std::max(0.0, cell + 1), order.levels));
      const double either[2] = {cell, positions_[order.start + entry]};
      cell = either[order.start != 0];
    }
    const NodeId next =
        node.left + ((cell > node.threshold) | (std::isnan(cell) & node.missing_right));
    __builtin_prefetch(nodes_.data() + next);
    return next;
  }

 private:
  static constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

  struct Order {
    std::size_t start = 0;  // Into positions_; 0 unless categorical.
    double levels = 0;
  };

  std::vector<Node> nodes_;
  std::vector<Order> orders_;  // By feature.
  std::vector<std::uint32_t> categorical_;
  std::vector<double> positions_;
};

}  // namespace urwald::detail
