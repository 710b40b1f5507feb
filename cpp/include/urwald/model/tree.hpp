#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "urwald/model/packed_tree.hpp"
#include "urwald/model/tree_draft.hpp"

namespace urwald {

/// One fitted tree. The root is node 0, and a node's children come after it. It is stored as it is
/// served: 16 bytes a node, of which prediction reads 8, and the values of leaves that need any.
class Tree {
 public:
  explicit Tree(const TreeDraft& draft) : packed_(detail::pack_draft(draft)) {}
  explicit Tree(detail::PackedTree packed) : packed_(std::move(packed)) {}

  std::size_t size() const { return packed_.words.size(); }
  std::uint64_t seed() const { return packed_.seed; }
  const std::vector<LevelOrder>& level_orders() const { return packed_.level_orders; }
  const std::vector<FeatureShare>& importances() const { return packed_.importances; }

  bool is_leaf(NodeId node) const { return left(node) == node; }
  NodeId left(NodeId split) const { return packing().child(packed_.words[split]); }
  NodeId right(NodeId split) const { return left(split) + 1; }
  std::uint32_t feature(NodeId split) const { return packing().slot(split) - 1; }
  double threshold(NodeId split) const { return packed_.numbers[split]; }
  bool missing_left(NodeId split) const { return packing().missing_left(packed_.words[split]); }

  /// The weight of the training rows in a leaf.
  double weight(NodeId leaf) const { return packed_.numbers[leaf]; }

  /// By node, the distinct training rows that reach it; empty if the tree came without them.
  std::vector<std::uint32_t> row_counts() const {
    if (leaf_rows().bytes().empty()) return {};
    std::vector<std::uint32_t> counts(size());
    auto node = static_cast<NodeId>(size());
    leaf_rows().for_each([&](std::uint32_t rows) {
      counts[--node] = rows;
      while (node > 0 && !is_leaf(node - 1)) {
        --node;
        counts[node] = counts[left(node)] + counts[right(node)];
      }
    });
    return counts;
  }

  /// Calls `visit(index, value)` for each component of a regression leaf, or for each class that a
  /// classification leaf holds.
  template <class Visit>
  void for_each_value(NodeId leaf, const Visit& visit) const {
    packed_.answers.for_each(detail::Packing::key(packed_.words[leaf]), visit);
  }

  /// Null unless this tree splits `feature` as a category.
  const LevelOrder* level_order(std::uint32_t feature) const {
    return find_order(packed_.level_orders, feature);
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

  NodeId child(NodeId split, double cell) const {
    return left(split) + static_cast<NodeId>(!goes_left(split, cell));
  }

  /// The leaf that a row reaches from `node`, where `cell(feature)` gives the row's cells.
  template <class Cell>
  NodeId leaf_of(const Cell& cell, NodeId node = 0) const {
    while (!is_leaf(node)) node = child(node, cell(feature(node)));
    return node;
  }

  /// A draft that packs into this tree.
  TreeDraft draft() const {
    TreeDraft draft{
        std::vector<TreeDraft::Node>(size()), {}, {}, level_orders(), importances(), seed()};
    const std::vector<std::uint32_t> rows = row_counts();
    for (NodeId id = 0; id < size(); ++id) {
      TreeDraft::Node& node = draft.nodes[id];
      if (!is_leaf(id)) {
        node = {threshold(id), 0, left(id), feature(id), 0, 0, missing_left(id)};
        continue;
      }
      node.weight = weight(id);
      node.rows = rows.empty() ? 0 : rows[id];
      node.first_value = static_cast<std::uint32_t>(draft.values.size());
      for_each_value(id, [&](std::uint32_t index, double value) {
        ++node.value_count;
        draft.values.push_back(value);
        if (packed_.answers.classifies()) draft.classes.push_back(index);
      });
    }
    return draft;
  }

  // The packed form, for the prediction kernels and for files.
  detail::Packing packing() const { return packed_.packing(); }
  const detail::TreeTop& top() const { return packed_.top; }
  const detail::LeafAnswers& answers() const { return packed_.answers; }
  const detail::LeafRows& leaf_rows() const { return packed_.rows; }

 private:
  detail::PackedTree packed_;
};

}  // namespace urwald
