#pragma once

// The k rows that share the most leaves with a row, by branch and bound over RowGroups: no row of a
// group shares more leaves with it than the group as a whole does.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "urwald/detail/lanes.hpp"
#include "urwald/detail/tally.hpp"
#include "urwald/inspect/leaf_mates.hpp"
#include "urwald/inspect/leaf_tries.hpp"

#define URWALD_KERNELS "urwald/inspect/closest_mates.simd.hpp"
#include "urwald/detail/each_isa.hpp"

namespace urwald::detail {

/// Moves the k largest amounts to the front, the largest first; of equal ones, the first slots.
inline Span<Entry> closest(Span<Entry> mates, std::size_t k) {
  const Span<Entry> best(mates.data(), std::min(k, mates.size()));
  std::partial_sort(mates.begin(), best.end(), mates.end(), [](const Entry& a, const Entry& b) {
    return a.amount > b.amount || (a.amount == b.amount && a.slot < b.slot);
  });
  return best;
}

/// One thread's last answer, which serves again for a row with the same leaves.
class LastClosest {
 public:
  /// A copy of what `find()` gives, or gave for these leaves.
  template <class Item, class Find>
  Span<Entry> get(const Mates<Item>& mates, const Find& find) {
    bool same = leaves_.size() == mates.leaves.size();
    leaves_.resize(mates.leaves.size());
    for (std::size_t tree = 0; tree < leaves_.size(); ++tree) {
      const std::pair leaf(mates.leaves[tree].start, mates.leaves[tree].size);
      same &= std::exchange(leaves_[tree], leaf) == leaf;
    }
    if (!same) {
      const Span<Entry> found = find();
      kept_.assign(found.begin(), found.end());
    }
    return copy_ = kept_;
  }

 private:
  std::vector<std::pair<std::uint32_t, std::uint32_t>> leaves_;
  std::vector<Entry> kept_;
  std::vector<Entry> copy_;
};

/// One thread's search.
class ClosestMates {
 public:
  /// Whether it beats a tally of all mates.
  static bool pays(double mean_leaf, std::size_t k) {
    return mean_leaf > 64 + static_cast<double>(k);
  }

  ClosestMates(const RowGroups& groups, std::size_t k)
      : groups_(groups), k_(k), nodes_(groups.first_rows.size() * groups.trees.size() + 1) {}

  /// The k closest rows in any order, each with the number of leaves that it shares.
  Span<Entry> find(const Mates<TrieNode>& mates) {
    std::size_t roots = 0;
    for (const auto& leaf : mates.leaves) {
      if (leaf.size > 0) nodes_[roots++] = leaf.items;
    }
    best_.clear();
    to_beat_ = merit(0, 0);
    search(groups_.first_rows.size() - 1, 0, {nodes_.data(), roots});
    entries_.clear();
    for (const Merit row : best_) {
      entries_.push_back({~static_cast<std::uint32_t>(row), static_cast<double>(row >> 32)});
    }
    return entries_;
  }

 private:
  /// Greater for a closer row, and of equally close ones for the first.
  using Merit = std::uint64_t;
  static Merit merit(std::uint32_t shared, std::uint32_t row) { return Merit{shared} << 32 | ~row; }

  /// `nodes` are the group's, in the tries of those leaves that have one. There are at most
  /// 7 levels to recurse on.
  void search(std::size_t level, std::size_t group, Span<const TrieNode*> nodes) {
    struct Part {
      Merit bound;
      unsigned index;
    };
    std::array<std::int32_t, TrieNode::kFan> shared;
    const auto least = std::max(static_cast<std::int32_t>(to_beat_ >> 32), 1);
    std::uint32_t open = URWALD_DISPATCH(count_parts)(nodes, least, shared.data());
    std::array<Part, TrieNode::kFan> parts;
    Part* end = parts.data();
    for (; open != 0; open &= open - 1) {
      const unsigned index = __builtin_ctz(open);
      const std::uint32_t row = groups_.first_rows[level][group * TrieNode::kFan + index];
      *end++ = {merit(shared[index], row), index};
    }
    if (level == 0) {
      for (const Part* part = parts.data(); part != end; ++part) offer(part->bound);
      return;
    }
    std::sort(parts.data(), end, [](const Part& a, const Part& b) { return a.bound > b.bound; });
    for (const Part* part = parts.data(); part != end && part->bound > to_beat_; ++part) {
      const std::size_t count = URWALD_DISPATCH(enter_part)(nodes, part->index, nodes.end());
      search(level - 1, group * TrieNode::kFan + part->index, {nodes.end(), count});
    }
  }

  void offer(Merit row) {
    if (row <= to_beat_) return;
    if (best_.size() == k_) {
      std::pop_heap(best_.begin(), best_.end(), std::greater<>());
      best_.pop_back();
    }
    best_.push_back(row);
    std::push_heap(best_.begin(), best_.end(), std::greater<>());
    if (best_.size() == k_) to_beat_ = best_.front();
  }

  const RowGroups& groups_;
  std::size_t k_;
  std::vector<const TrieNode*> nodes_;  // A stack, with those of each group that is being searched.
  std::vector<Merit> best_;             // A heap, with the least in front.
  Merit to_beat_ = 0;
  std::vector<Entry> entries_;
};

}  // namespace urwald::detail
