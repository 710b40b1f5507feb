#pragma once

// Reads what tree_writer.hpp writes and explains. The shape can only express a proper tree, so
// what is left to check is the range of each number.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "urwald/detail/parallel.hpp"
#include "urwald/io/columns.hpp"
#include "urwald/io/consistency.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/model/tree_draft.hpp"

namespace urwald::detail::io {

/// Reads the trees of one forest, reusing its memory. Each thread has its own.
class alignas(64) TreeReader {
 public:
  explicit TreeReader(const Forest& forest) : schema_(forest.schema), width_(forest.width) {}

  /// The result is valid until the next call.
  const TreeDraft& read(std::string_view payload, const Worker& worker) {
    in_ = BitReader(payload);
    draft_.seed = in_.word();
    read_level_orders();
    read_importances();
    read_shape();
    worker.poll();
    read_splits();
    worker.poll();
    read_reals(in_, leaves_.size(), [&](std::size_t i, double weight) {
      expect(is_weight(weight), "a leaf's weight is out of range");
      leaf(i).weight = weight;
    });
    schema_.task == Task::classification ? read_posteriors() : read_values();
    worker.poll();
    return draft_;
  }

 private:
  TreeDraft::Node& split(std::size_t i) { return draft_.nodes[splits_[i]]; }
  TreeDraft::Node& leaf(std::size_t i) { return draft_.nodes[leaves_[i]]; }

  std::size_t room_for(std::uint64_t count) const {
    expect(count <= kMostItems, "a tree is too large");
    return in_.room_for(count);
  }

  template <class Item>
  void read_features_of(std::vector<Item>& items) {
    items.resize(room_for(in_.whole()));
    read_numbers(in_, items.size(), kAnyNumber,
                 [&](std::size_t i, std::uint32_t feature) { items[i].feature = feature; });
    expect_ascending_features(items, schema_);
  }

  void read_level_orders() {
    read_features_of(draft_.level_orders);
    for (LevelOrder& order : draft_.level_orders) {
      const std::size_t levels = ordered_levels(order, schema_);
      order.positions.resize(levels);
      read_numbers(in_, levels, levels + 1, [&](std::size_t i, std::uint32_t code) {
        order.positions[i] = static_cast<std::int32_t>(code) + LevelOrder::kUnseen;
      });
    }
  }

  void read_importances() {
    read_features_of(draft_.importances);
    read_numbers(in_, draft_.importances.size(), kAnyNumber, [&](std::size_t i, std::uint32_t raw) {
      draft_.importances[i].share = bit_cast<float>(raw);
    });
  }

  void read_shape() {
    const std::size_t pairs = room_for(in_.whole());
    expect(pairs <= Tree::kMaxNodes / 2, "a tree is too large");
    draft_.nodes.assign(2 * pairs + 1, {});
    splits_.resize(pairs);
    leaves_.resize(2 * pairs + 1);
    open_.resize(2 * pairs + 1);
    std::size_t open = 0;
    std::size_t leaves = 0;
    const auto add = [&](NodeId node, std::size_t is_split) {
      open_[open] = leaves_[leaves] = node;
      open += is_split;
      leaves += 1 - is_split;
    };
    add(0, pairs > 0 ? 1 : 0);
    read_numbers(in_, pairs, 4 * pairs, [&](std::size_t pair, std::uint64_t code) {
      expect(code >> 2 < open, "a node has no parent");
      const auto left = static_cast<NodeId>(2 * pair + 1);
      --open;
      splits_[pair] = std::exchange(open_[open - (code >> 2)], NodeId{open_[open]});
      split(pair).left = left;
      add(left, code & 1);
      add(left + 1, code >> 1 & 1);
    });
    expect(open == 0, "a split has no children");
    leaves_.resize(leaves);
  }

  void read_splits() {
    const std::size_t codes = 2 * schema_.features.size();
    read_numbers(in_, splits_.size(), codes, [&](std::size_t i, std::uint32_t code) {
      split(i).feature = code >> 1;
      split(i).missing_left = (code & 1) != 0;
      expect_splittable(code >> 1, draft_.level_orders, schema_);
    });
    read_reals(in_, splits_.size(), [&](std::size_t i, double threshold) {
      expect(!std::isnan(threshold), "a threshold is not a number");
      split(i).threshold = threshold;
    });
  }

  void read_values() {
    draft_.values.resize(room_for(leaves_.size() * width_));
    for (std::size_t i = 0; i < leaves_.size(); ++i) {
      leaf(i).first_value = static_cast<std::uint32_t>(i * width_);
      leaf(i).value_count = static_cast<std::uint32_t>(width_);
    }
    read_reals(in_, draft_.values.size(), [&](std::size_t i, double v) { draft_.values[i] = v; });
  }

  void read_posteriors() {
    std::uint64_t classes = 0;
    std::uint64_t posteriors = 0;
    mixed_.clear();
    read_numbers(in_, leaves_.size(), width_ + 1, [&](std::size_t i, std::uint32_t held) {
      leaf(i).first_value = static_cast<std::uint32_t>(classes);
      leaf(i).value_count = std::max(held, 1U);
      classes += leaf(i).value_count;
      posteriors += held;
      if (held > 0) mixed_.push_back(&leaf(i));
    });
    draft_.classes.resize(room_for(classes));
    draft_.values.assign(classes, 1);
    read_numbers(in_, classes, width_,
                 [&](std::size_t i, std::uint32_t k) { draft_.classes[i] = k; });

    const bool counted = in_.flag();
    auto current = mixed_.begin();
    std::uint32_t done = 0;
    read_reals(in_, posteriors, [&](std::size_t, double value) {
      const TreeDraft::Node& node = **current;
      const std::size_t at = node.first_value + done;
      expect(done == 0 || draft_.classes[at - 1] < draft_.classes[at], "a class is out of order");
      draft_.values[at] = counted ? value / node.weight : value;
      done = done + 1 < node.value_count ? done + 1 : 0;
      current += done == 0 ? 1 : 0;
    });
  }

  const Schema& schema_;
  std::size_t width_;
  BitReader in_{""};
  TreeDraft draft_;
  std::vector<NodeId> splits_;
  std::vector<NodeId> leaves_;
  std::vector<NodeId> open_;
  std::vector<const TreeDraft::Node*> mixed_;  ///< The leaves that are not pure.
};

}  // namespace urwald::detail::io
