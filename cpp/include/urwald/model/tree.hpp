#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "urwald/model/leaf_answers.hpp"
#include "urwald/model/packed_node.hpp"
#include "urwald/model/tree_draft.hpp"
#include "urwald/model/tree_top.hpp"

namespace urwald {

/// One fitted tree. The root is node 0, and a node's children come after it. It is stored as it is
/// served: 16 bytes a node, of which prediction reads 8, and the values of leaves that need any.
class Tree {
 public:
  static constexpr std::size_t kMaxNodes = (std::size_t{1} << detail::Packing::kWideChildBits) - 1;

  explicit Tree(const TreeDraft& draft)
      : child_bits_(child_bits_for(draft)),
        answers_(draft),
        level_orders_(draft.level_orders),
        importances_(draft.importances),
        seed_(draft.seed) {
    pack(draft);
  }

  std::size_t size() const { return words_.size(); }
  std::uint64_t seed() const { return seed_; }
  const std::vector<LevelOrder>& level_orders() const { return level_orders_; }
  const std::vector<FeatureShare>& importances() const { return importances_; }

  bool is_leaf(NodeId node) const { return left(node) == node; }
  NodeId left(NodeId split) const { return packing().child(words_[split]); }
  NodeId right(NodeId split) const { return left(split) + 1; }
  std::uint32_t feature(NodeId split) const { return packing().slot(split) - 1; }
  double threshold(NodeId split) const { return numbers_[split]; }
  bool missing_left(NodeId split) const { return packing().missing_left(words_[split]); }

  /// The weight of the training rows in a leaf.
  double weight(NodeId leaf) const { return numbers_[leaf]; }

  /// Calls `visit(index, value)` for each component of a regression leaf, or for each class that a
  /// classification leaf holds.
  template <class Visit>
  void for_each_value(NodeId leaf, const Visit& visit) const {
    answers_.for_each(detail::Packing::key(words_[leaf]), visit);
  }

  /// Null unless this tree splits `feature` as a category.
  const LevelOrder* level_order(std::uint32_t feature) const {
    return find_order(level_orders_, feature);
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
        std::vector<TreeDraft::Node>(size()), {}, {}, level_orders_, importances_, seed_};
    for (NodeId id = 0; id < size(); ++id) {
      TreeDraft::Node& node = draft.nodes[id];
      if (!is_leaf(id)) {
        node = {threshold(id), 0, left(id), feature(id), 0, 0, missing_left(id)};
        continue;
      }
      node.weight = weight(id);
      node.first_value = static_cast<std::uint32_t>(draft.values.size());
      for_each_value(id, [&](std::uint32_t index, double value) {
        ++node.value_count;
        draft.values.push_back(value);
        if (answers_.classifies()) draft.classes.push_back(index);
      });
    }
    return draft;
  }

  // The packed form, for the prediction kernels.
  detail::Packing packing() const {
    return {words_.data(), is_wide() ? wide_slots_.data() : nullptr, child_bits_};
  }
  const detail::TreeTop& top() const { return top_; }
  const detail::LeafAnswers& answers() const { return answers_; }

 private:
  bool is_wide() const { return child_bits_ == detail::Packing::kWideChildBits; }

  static unsigned child_bits_for(const TreeDraft& draft) {
    if (draft.nodes.empty() || draft.nodes.size() > kMaxNodes) {
      throw std::invalid_argument("a tree must have from 1 to 2^31 - 1 nodes");
    }
    std::uint64_t last_slot = 1;
    for (const TreeDraft::Node& node : draft.nodes) {
      last_slot = std::max(last_slot, node.feature + std::uint64_t{1});
    }
    const auto bits = [](std::uint64_t x) { return 64U - __builtin_clzll(x); };
    const unsigned child_bits = bits(draft.nodes.size());
    const bool fits = bits(last_slot) + 1 + child_bits <= 32;
    return fits ? child_bits : detail::Packing::kWideChildBits;
  }

  void pack(const TreeDraft& draft) {
    using detail::Word;
    const std::size_t size = draft.nodes.size();
    words_.resize(size);
    numbers_.resize(size);
    if (is_wide()) wide_slots_.resize(size);
    const unsigned slot_shift = packing().slot_shift();
    std::vector<float> traffic(size);
    for (std::size_t id = size; id-- > 0;) {
      const TreeDraft::Node& node = draft.nodes[id];
      if (node.left == 0) {
        words_[id] = Word{id} << 32 | ~answers_.add(draft, node);
        numbers_[id] = node.weight;
        traffic[id] = node.weight > 0 ? static_cast<float>(node.weight) : 0;
        continue;
      }
      if (node.left <= id || node.left >= size - 1 || std::isnan(node.threshold)) {
        throw std::invalid_argument("a split needs a threshold and two children after it");
      }
      const detail::Key key = level_order(node.feature) != nullptr
                                  ? detail::position_threshold_key(node.threshold)
                                  : detail::threshold_key(node.threshold);
      words_[id] = (Word{node.missing_left} << child_bits_ | node.left) << 32 | ~key;
      if (is_wide()) {
        wide_slots_[id] = node.feature + 1;
      } else {
        words_[id] |= Word{node.feature + 1} << slot_shift;
      }
      numbers_[id] = node.threshold;
      traffic[id] = traffic[node.left] + traffic[node.left + 1];
    }
    top_ = detail::choose_top(packing(), traffic);
  }

  // What one row's prediction reads comes first, to share a cache line.
  std::vector<detail::Word> words_;
  unsigned child_bits_;
  detail::LeafAnswers answers_;
  std::vector<std::uint32_t> wide_slots_;
  std::vector<double> numbers_;  ///< By node: a split's exact threshold, a leaf's weight.
  detail::TreeTop top_;
  std::vector<LevelOrder> level_orders_;
  std::vector<FeatureShare> importances_;
  std::uint64_t seed_;
};

}  // namespace urwald
