#pragma once

// Sends many rows down one tree, each with some of its cells taken from another row.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "urwald/detail/span.hpp"
#include "urwald/inspect/random_access_table.hpp"
#include "urwald/model/tree.hpp"

namespace urwald::detail {

/// One row on its way down.
struct Walk {
  NodeId node;
  std::uint32_t rows[2];  ///< Its own, and the one that lends it the permuted features.
  std::uint32_t ticket;   ///< Where its leaf is to be written.
};

/// One thread's walker.
class PermutedWalker {
 public:
  static constexpr std::size_t kBatch = 512;  ///< Walks that step together, to hide the latency.

  PermutedWalker(const RandomAccessTable& table, std::size_t features)
      : table_(table), permuted_(features) {}

  void load(const Tree& tree) {
    // Each order follows an entry for a missing cell. Numeric splits read entry 0 and ignore it.
    positions_.assign(1, 0);
    std::vector<std::size_t> starts;
    for (const LevelOrder& order : tree.level_orders()) {
      starts.push_back(positions_.size());
      positions_.push_back(kNaN);
      for (const std::int32_t position : order.positions) {
        positions_.push_back(position == LevelOrder::kUnseen ? kNaN : position);
      }
    }
    nodes_.resize(tree.size());
    for (NodeId id = 0; id < tree.size(); ++id) {
      if (tree.is_leaf(id)) {
        nodes_[id] = {std::numeric_limits<double>::infinity(), 0, 0, id, 0, 0};
        continue;
      }
      Node& node = nodes_[id];
      node = {tree.threshold(id), 0, 0, tree.left(id), tree.feature(id), !tree.missing_left(id)};
      if (const LevelOrder* order = tree.level_order(node.feature)) {
        node.order = starts[order - tree.level_orders().data()];
        node.levels = static_cast<float>(order->positions.size());
      }
    }
  }

  void set_permuted(Span<const std::uint32_t> features, bool permuted) {
    for (const std::uint32_t feature : features) permuted_[feature] = permuted ? 1 : 0;
  }

  /// Finishes the walks, which it uses up, and sets leaves[ticket] for each.
  void finish(Span<Walk> walks, NodeId* leaves) const {
    table_.visit([&](auto read, auto has_levels) {
      finish<decltype(has_levels)::value>(read, walks.data(), walks.size(), leaves);
    });
  }

 private:
  static constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
  static constexpr int kStepsPerSweep = 3;  // Between two removals of the finished walks.

  /// A leaf leads to itself.
  struct Node {
    double threshold;
    std::size_t order;  // Into positions_; 0 unless categorical.
    float levels;       // 0 unless categorical.
    NodeId left;
    std::uint32_t feature;
    std::uint32_t missing_right;
  };

  template <bool HasLevels, class Read>
  void finish(const Read read, Walk* walks, std::size_t count, NodeId* leaves) const {
    const Node* nodes = nodes_.data();
    const std::uint8_t* permuted = permuted_.data();
    const double* positions = positions_.data();
    while (count > 0) {
      for (int step = 0; step < kStepsPerSweep; ++step) {
        for (Walk& walk : Span<Walk>(walks, count)) {
          const Node& node = nodes[walk.node];
          double cell = read(walk.rows[permuted[node.feature]], node.feature);
          if constexpr (HasLevels) {
            // Both kinds of split do the same work: a branch between them cannot be predicted.
            const double entry = std::min<double>(std::max(0.0, cell + 1), node.levels);
            const double either[2] = {cell, positions[node.order + static_cast<int>(entry)]};
            cell = either[node.order != 0];
          }
          walk.node =
              node.left + ((cell > node.threshold) | (std::isnan(cell) & node.missing_right));
        }
      }
      std::size_t kept = 0;
      for (const Walk walk : Span<Walk>(walks, count)) {
        leaves[walk.ticket] = walk.node;
        walks[kept] = walk;
        kept += nodes[walk.node].left != walk.node ? 1 : 0;
      }
      count = kept;
    }
  }

  const RandomAccessTable& table_;
  std::vector<std::uint8_t> permuted_;  // By feature.
  std::vector<Node> nodes_;
  std::vector<double> positions_;
};

}  // namespace urwald::detail
