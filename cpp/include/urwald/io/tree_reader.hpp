#pragma once

// Reads what tree_writer.hpp writes and explains. The code can only express a proper tree, so
// what is left to check is the range of each number.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "urwald/detail/parallel.hpp"
#include "urwald/io/bits.hpp"
#include "urwald/io/consistency.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/model/tree_draft.hpp"

namespace urwald::detail::io {

/// Reads the trees of one forest, reusing its memory. Each thread has its own.
class alignas(64) TreeReader {
 public:
  explicit TreeReader(const Forest& forest)
      : features_(forest.schema.features),
        width_(forest.width),
        classifies_(forest.schema.task == Task::classification) {}

  /// The result is valid until the next call.
  const TreeDraft& read(std::string_view payload, const Worker& worker) {
    constexpr unsigned kLeastPairBits = 7;
    BitReader in(payload);
    draft_.seed = in.word();
    read_level_orders(in);
    read_importances(in);
    const std::size_t nodes = 2 * in.length(kLeastPairBits) + 1;
    expect(nodes <= kMostItems, "a tree is too large");
    draft_.nodes.resize(nodes);
    read_nodes(in, worker);
    return draft_;
  }

 private:
  struct Rule {
    double threshold = 0;
    std::uint32_t feature = 0;
  };

  static std::uint32_t checked(std::uint64_t index, std::uint64_t bound) {
    expect(index < bound, "an index is out of range");
    return static_cast<std::uint32_t>(index);
  }

  /// The next of a list of ascending indices.
  [[gnu::always_inline]] static std::uint32_t read_index(BitReader& in, std::uint64_t& next,
                                                         std::uint64_t bound) {
    const std::uint32_t index = checked(next + in.whole(), bound);
    next = index + 1;
    return index;
  }

  void read_level_orders(BitReader& in) {
    std::uint64_t next = 0;
    draft_.level_orders.resize(checked(in.length(1), features_.size() + 1));
    for (LevelOrder& order : draft_.level_orders) {
      order.feature = read_index(in, next, features_.size());
      const Feature& feature = features_[order.feature];
      const std::size_t levels = feature.levels.size();
      expect(feature.kind == FeatureKind::categorical, "an order is not of a category");
      order.positions.resize(levels);
      for (std::int32_t& position : order.positions) {
        const std::uint32_t code = checked(in.bits(index_bits(levels + 1)), levels + 1);
        position = static_cast<std::int32_t>(code) + LevelOrder::kUnseen;
      }
    }
  }

  void read_importances(BitReader& in) {
    std::uint64_t next = 0;
    draft_.importances.resize(in.length(32));
    for (FeatureShare& importance : draft_.importances) {
      importance.feature = read_index(in, next, features_.size());
      importance.share = bit_cast<float>(static_cast<std::uint32_t>(in.bits(32)));
    }
  }

  /// Takes the reader by value and has the calls below inlined, so that it stays in registers.
  void read_nodes(BitReader in, const Worker& worker) {
    draft_.values.clear();
    draft_.classes.clear();
    rules_.clear();
    open_.clear();
    const auto size = static_cast<NodeId>(draft_.nodes.size());
    for (NodeId id = 0; id < size; ++id) {
      if (id % kNodesPerPoll == 0) worker.poll();
      if (id % 2 == 1) {
        NodeId& parent = open_[open_.size() - 1 - checked(in.whole(), open_.size())];
        draft_.nodes[parent].left = id;
        parent = open_.back();
        open_.pop_back();
      }
      TreeDraft::Node& node = draft_.nodes[id] = {};
      const std::uint64_t kind = in.bits(2);
      if (kind % 2 == 1) {
        node.missing_left = kind > 1;
        read_rule(in, node);
        open_.push_back(id);
      } else {
        node.weight = kind > 1 ? read_count(in) : in.real();
        read_values(in, node);
      }
    }
    expect(open_.empty(), "a split has no children");
  }

  [[gnu::always_inline]] static double read_count(BitReader& in) {
    return static_cast<double>(static_cast<std::int64_t>(in.whole()));
  }

  [[gnu::always_inline]] void read_rule(BitReader& in, TreeDraft::Node& node) {
    if (in.flag()) {
      const Rule& rule = rules_[checked(in.bits(index_bits(rules_.size())), rules_.size())];
      node.feature = rule.feature;
      node.threshold = rule.threshold;
      return;
    }
    node.feature = checked(in.bits(index_bits(features_.size())), features_.size());
    node.threshold = in.real();
    expect(!std::isnan(node.threshold), "a threshold is not a number");
    expect(features_[node.feature].kind != FeatureKind::categorical || has_order(node.feature),
           "a category has no order");
    Rule& rule = rules_.emplace_back();
    rule.feature = node.feature;
    rule.threshold = node.threshold;
  }

  bool has_order(std::uint32_t feature) const {
    const auto& orders = draft_.level_orders;
    return std::binary_search(orders.begin(), orders.end(), LevelOrder{feature, {}},
                              [](const auto& a, const auto& b) { return a.feature < b.feature; });
  }

  [[gnu::always_inline]] void read_values(BitReader& in, TreeDraft::Node& leaf) {
    expect(is_weight(leaf.weight), "a leaf's weight is out of range");
    leaf.first_value = checked(draft_.values.size(), kMostItems);
    if (!classifies_) {
      leaf.value_count = static_cast<std::uint32_t>(width_);
      for (std::size_t i = 0; i < width_; ++i) draft_.values.push_back(in.real());
    } else if (in.flag()) {
      leaf.value_count = 1;
      draft_.classes.push_back(checked(in.bits(index_bits(width_)), width_));
      draft_.values.push_back(1);
    } else {
      leaf.value_count = checked(in.whole(), width_) + 1;
      std::uint64_t next = 0;
      for (std::uint32_t i = 0; i < leaf.value_count; ++i) {
        draft_.classes.push_back(read_index(in, next, width_));
        draft_.values.push_back(in.flag() ? read_count(in) / leaf.weight : in.real());
      }
    }
  }

  const std::vector<Feature>& features_;
  std::size_t width_;
  bool classifies_;
  TreeDraft draft_;
  std::vector<Rule> rules_;
  std::vector<NodeId> open_;
};

}  // namespace urwald::detail::io
