#pragma once

// What a Tree holds, and how it is written: from a draft here, or by a reader of files.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "urwald/limits.hpp"
#include "urwald/model/leaf_answers.hpp"
#include "urwald/model/leaf_rows.hpp"
#include "urwald/model/packed_node.hpp"
#include "urwald/model/tree_draft.hpp"
#include "urwald/model/tree_top.hpp"

namespace urwald::detail {

static_assert(kMaxNodes >> Packing::kWideChildBits == 0);

struct PackedTree {
  // What one row's prediction reads comes first, to share a cache line.
  std::vector<Word> words;
  unsigned child_bits = 0;
  LeafAnswers answers;
  std::vector<std::uint32_t> wide_slots;
  std::vector<double> numbers;  ///< By node: a split's exact threshold, a leaf's weight.
  TreeTop top;
  LeafRows rows;  ///< From the last leaf to the first; empty if not known.
  std::vector<LevelOrder> level_orders;
  std::vector<FeatureShare> importances;
  std::uint64_t seed = 0;

  bool is_wide() const { return child_bits == Packing::kWideChildBits; }
  Packing packing() const {
    return {words.data(), is_wide() ? wide_slots.data() : nullptr, child_bits};
  }
};

/// Which features have a level order, without the branches of a search.
class OrderedFeatures {
 public:
  explicit OrderedFeatures(const std::vector<LevelOrder>& orders)
      : has_(orders.empty() ? 1 : orders.back().feature + std::size_t{2}) {
    for (const LevelOrder& order : orders) has_[order.feature] = true;
  }

  bool has(std::size_t feature) const { return has_[std::min(feature, has_.size() - 1)]; }

 private:
  std::vector<bool> has_;
};

/// Writes the nodes of a tree and its top. Each node is given once, and after its children.
class NodePacker {
 public:
  /// `size` is from 1 to kMaxNodes, and no split has a feature above `last_feature`.
  NodePacker(PackedTree& tree, std::size_t size, std::uint32_t last_feature)
      : tree_(tree), child_bits_(child_bits_for(size, last_feature)), traffic_(size) {
    tree.child_bits = child_bits_;
    tree.words.resize(size);
    tree.numbers.resize(size);
    if (tree.is_wide()) tree.wide_slots.resize(size);
  }

  void leaf(NodeId id, double weight, std::uint32_t answer) {
    tree_.words[id] = Word{id} << 32 | ~answer;
    tree_.numbers[id] = weight;
    traffic_[id] = weight > 0 ? static_cast<float>(weight) : 0;
  }

  /// `by_position` says that the tree has a level order for the feature.
  void split(NodeId id, const TreeDraft::Node& node, bool by_position) {
    const Key key =
        by_position ? position_threshold_key(node.threshold) : threshold_key(node.threshold);
    Word above_child = node.missing_left;
    if (child_bits_ == Packing::kWideChildBits) {
      tree_.wide_slots[id] = node.feature + 1;
    } else {
      above_child |= Word{node.feature + 1} << 1;
    }
    tree_.words[id] = (above_child << child_bits_ | node.left) << 32 | ~key;
    tree_.numbers[id] = node.threshold;
    traffic_[id] = traffic_[node.left] + traffic_[node.left + 1];
  }

  void finish() { tree_.top = choose_top(tree_.packing(), traffic_); }

 private:
  static unsigned child_bits_for(std::size_t size, std::uint64_t last_feature) {
    const auto bits = [](std::uint64_t x) { return 64U - __builtin_clzll(x); };
    return bits(last_feature + 1) + 1 + bits(size) <= 32 ? bits(size) : Packing::kWideChildBits;
  }

  PackedTree& tree_;
  unsigned child_bits_;
  std::vector<float> traffic_;
};

inline PackedTree pack_draft(const TreeDraft& draft) {
  const std::size_t size = draft.nodes.size();
  if (size == 0 || size > kMaxNodes) {
    throw std::invalid_argument("a tree must have from 1 to 2^31 - 1 nodes");
  }
  std::uint32_t last_feature = 0;
  for (const TreeDraft::Node& node : draft.nodes) {
    last_feature = std::max(last_feature, node.feature);
  }
  PackedTree tree;
  tree.answers = LeafAnswers(draft);
  tree.level_orders = draft.level_orders;
  tree.importances = draft.importances;
  tree.seed = draft.seed;

  NodePacker packer(tree, size, last_feature);
  const OrderedFeatures ordered(draft.level_orders);
  LeafRows rows;
  bool knows_rows = true;
  for (auto id = static_cast<NodeId>(size); id-- > 0;) {
    const TreeDraft::Node& node = draft.nodes[id];
    if (node.left == 0) {
      packer.leaf(id, node.weight, tree.answers.add(draft, node));
      knows_rows = knows_rows && node.rows > 0;
      if (knows_rows) rows.add(node.rows);
    } else if (node.left <= id || node.left >= size - 1 || std::isnan(node.threshold)) {
      throw std::invalid_argument("a split needs a threshold and two children after it");
    } else {
      packer.split(id, node, ordered.has(node.feature));
    }
  }
  packer.finish();
  if (knows_rows) tree.rows = LeafRows(rows.bytes());  // A copy has no spare room.
  return tree;
}

}  // namespace urwald::detail
