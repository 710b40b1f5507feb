#pragma once

// Nodes are written in the order of their ids: the root, then pairs of siblings. A pair begins by
// naming its parent among the *open* splits, those whose children have not come yet. They are kept
// on a stack, and a tree that was grown depth-first only ever names one of the top two.
//
// A *rule* is a feature and a threshold. Rules repeat, so each is spelt out once and numbered.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "urwald/detail/parallel.hpp"
#include "urwald/detail/random.hpp"
#include "urwald/io/bits.hpp"
#include "urwald/io/consistency.hpp"
#include "urwald/model/forest.hpp"

namespace urwald::detail::io {

/// Whether a number can be written as a whole and come back with the same bits.
inline bool is_count(double value) {
  return value < 0x1p52 && !std::signbit(value) &&
         value == static_cast<double>(static_cast<std::int64_t>(value));
}

class TreeWriter {
 public:
  TreeWriter(const Forest& forest, const Tree& tree)
      : forest_(forest),
        tree_(tree),
        features_(forest.schema.features.size()),
        out_(4 * tree.size()),
        slot_bits_(std::min(index_bits(tree.size()), kMostSlotBits)),
        recent_rules_(std::size_t{1} << slot_bits_),
        places_(tree.size() / 2 + 1, kClosed) {}

  std::string write(const Worker& worker) && {
    out_.word(tree_.seed());
    write_level_orders();
    write_importances();
    out_.whole(tree_.size() / 2);
    for (NodeId node = 0; node < tree_.size(); ++node) {
      if (node % kNodesPerPoll == 0) worker.poll();
      if (node % 2 == 1) write_parent(node / 2);
      tree_.is_leaf(node) ? write_leaf(node) : write_split(node);
    }
    expect(open_.empty() && tree_.size() % 2 == 1, "a node has no children or no sibling");
    return std::move(out_).finish();
  }

 private:
  static constexpr unsigned kMostSlotBits = 12;
  static constexpr std::uint32_t kClosed = ~0U;

  struct Rule {
    std::uint64_t threshold = 0;
    std::uint32_t feature = kClosed;
    std::uint32_t number = 0;
  };

  /// Ascending indices below `bound` are written as the gaps between them.
  void write_index(std::uint64_t index, std::uint64_t& next, std::uint64_t bound) {
    expect(next <= index && index < bound, "an index is out of order or out of range");
    out_.whole(index - next);
    next = index + 1;
  }

  void write_level_orders() {
    std::uint64_t next = 0;
    out_.whole(tree_.level_orders().size());
    for (const LevelOrder& order : tree_.level_orders()) {
      write_index(order.feature, next, features_);
      const std::size_t levels = forest_.schema.features[order.feature].levels.size();
      expect(order.positions.size() == levels, "an order does not fit the levels");
      for (const std::int64_t position : order.positions) {
        const auto code = static_cast<std::uint64_t>(position - LevelOrder::kUnseen);
        expect(code <= levels, "an order does not fit the levels");
        out_.bits(code, index_bits(levels + 1));
      }
    }
  }

  void write_importances() {
    std::uint64_t next = 0;
    out_.whole(tree_.importances().size());
    for (const FeatureShare& importance : tree_.importances()) {
      write_index(importance.feature, next, features_);
      out_.bits(bit_cast<std::uint32_t>(importance.share), 32);
    }
  }

  void write_parent(std::size_t pair) {
    const std::uint32_t place = places_[pair];
    expect(place != kClosed, "a node has no parent");
    out_.whole(open_.size() - 1 - place);
    open_[place] = open_.back();
    places_[open_.back()] = place;
    open_.pop_back();
  }

  void write_split(NodeId node) {
    const NodeId left = tree_.left(node);
    expect(left > node && left % 2 == 1 && left < tree_.size(), "a child is out of range");
    places_[left / 2] = static_cast<std::uint32_t>(open_.size());
    open_.push_back(left / 2);

    // A rule that has been pushed out of its slot is merely spelt out again.
    const std::uint32_t feature = tree_.feature(node);
    const double threshold = tree_.threshold(node);
    const auto raw = bit_cast<std::uint64_t>(threshold);
    Rule& slot = recent_rules_[scramble(raw + feature) & low_mask(slot_bits_)];
    const bool known = slot.threshold == raw && slot.feature == feature;
    out_.bits(1U | (tree_.missing_left(node) ? 2U : 0U) | (known ? 4U : 0U), 3);
    if (known) return out_.bits(slot.number, index_bits(rules_));
    expect(feature < features_ && !std::isnan(threshold), "a split is out of range");
    slot = {raw, feature, rules_++};
    out_.bits(feature, index_bits(features_));
    out_.real(threshold);
  }

  void write_leaf(NodeId node) {
    const double weight = tree_.weight(node);
    const bool counted = is_count(weight);
    out_.bits(counted ? 2 : 0, 2);
    if (counted) {
      out_.whole(static_cast<std::int64_t>(weight));
    } else {
      expect(is_weight(weight), "a leaf's weight is out of range");
      out_.real(weight);
    }
    if (forest_.schema.task == Task::classification) return write_posteriors(node, weight);
    std::size_t count = 0;
    tree_.for_each_value(node, [&](std::size_t, double value) {
      out_.real(value);
      ++count;
    });
    expect(count == forest_.width, "a leaf has too few or too many values");
  }

  void write_posteriors(NodeId node, double weight) {
    posteriors_.clear();
    tree_.for_each_value(node, [&](std::size_t i, double p) { posteriors_.emplace_back(i, p); });
    const bool pure = posteriors_.size() == 1 && posteriors_[0].second == 1;
    out_.flag(pure);
    if (pure) {
      expect(posteriors_[0].first < forest_.width, "a class is out of range");
      return out_.bits(posteriors_[0].first, index_bits(forest_.width));
    }
    expect(!posteriors_.empty(), "a leaf has no class");
    out_.whole(posteriors_.size() - 1);
    std::uint64_t next = 0;
    for (const auto& [index, posterior] : posteriors_) {
      write_index(index, next, forest_.width);
      const double rows = std::round(posterior * weight);
      const bool ratio = is_count(rows) && rows / weight == posterior;
      out_.flag(ratio);
      ratio ? out_.whole(static_cast<std::int64_t>(rows)) : out_.real(posterior);
    }
  }

  const Forest& forest_;
  const Tree& tree_;
  std::size_t features_;
  BitWriter out_;
  unsigned slot_bits_;
  std::vector<Rule> recent_rules_;
  std::uint32_t rules_ = 0;
  std::vector<std::uint32_t> open_;    ///< The pairs of children that are still to come.
  std::vector<std::uint32_t> places_;  ///< By pair, its place in `open_`.
  std::vector<std::pair<std::size_t, double>> posteriors_;
};

}  // namespace urwald::detail::io
