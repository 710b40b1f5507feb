#pragma once

// The k rows that share the most leaves with a row, without reading its largest leaves. If k rows
// are known to share `least` leaves, the closest share `least - skipped` of those that are read.
// Only the rows that do are compared in every tree.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "urwald/detail/tally.hpp"
#include "urwald/inspect/leaf_mates.hpp"

namespace urwald::detail {

/// Moves the k largest amounts to the front, the largest first; of equal ones, the first slots.
inline Span<Entry> closest(Span<Entry> mates, std::size_t k) {
  const Span<Entry> best(mates.data(), std::min(k, mates.size()));
  std::partial_sort(mates.begin(), best.end(), mates.end(), [](const Entry& a, const Entry& b) {
    return a.amount > b.amount || (a.amount == b.amount && a.slot < b.slot);
  });
  return best;
}

/// Rows x trees: the Mates::Leaf::start of each indexed row's leaf.
inline std::vector<std::uint32_t> leaf_starts(const LeafIndex& index, std::size_t rows,
                                              const Execution& execution) {
  constexpr std::size_t kLine = 16;  // Threads write to different cache lines.
  const std::size_t trees = index.size();
  std::vector<std::uint32_t> starts;
  grow_interruptibly(starts, rows * trees, execution);
  parallel_for(pieces(trees, kLine), execution, [&](std::size_t line, const Worker& worker) {
    for (std::size_t tree = line * kLine; tree < std::min(trees, (line + 1) * kLine); ++tree) {
      worker.poll();
      for (NodeId node = 0; node < index[tree].nodes(); ++node) {
        for (const std::uint32_t row : index[tree].of(node)) {
          starts[row * trees + tree] = index[tree].starts[node];
        }
      }
    }
  });
  return starts;
}

/// One thread's search. The index must list each row once in every tree, or in none.
class ClosestMates {
 public:
  using Count = std::uint16_t;

  /// Whether it beats a tally of all mates.
  static bool pays(std::size_t trees, double mean_leaf, std::size_t k) {
    return trees <= std::numeric_limits<Count>::max() && mean_leaf > 16 + static_cast<double>(k);
  }

  ClosestMates(std::size_t rows, Span<const std::uint32_t> leaf_starts, std::size_t k)
      : leaf_starts_(leaf_starts), k_(k), counts_(rows), listed_(rows + 1) {}

  /// The k closest rows and some others, each with the number of leaves that it shares.
  Span<Entry> find(const Mates<std::uint32_t>& mates) {
    const std::size_t trees = mates.leaves.size();
    own_.resize(trees);
    by_size_.resize(trees);
    for (std::size_t tree = 0; tree < trees; ++tree) {
      own_[tree] = mates.leaves[tree].start;
      by_size_[tree] = std::uint64_t{mates.leaves[tree].size} << 32 | tree;
    }

    // The smallest leaves suggest close rows, and those give the bound.
    const std::size_t probed = (trees + 3) / 4;
    std::nth_element(by_size_.begin(), by_size_.begin() + probed - 1, by_size_.end());
    std::size_t listed = 0;
    for (std::size_t i = 0; i < probed; ++i) {
      for (const std::uint32_t row : members(mates, i)) {
        listed_[listed] = row;
        listed += counts_[row]++ == 0 ? 1 : 0;
      }
    }
    Span<Entry> best = closest(entries(listed), 2 * k_);
    compare(best);
    best = closest(best, k_);
    const std::size_t least = best.size() == k_ ? static_cast<Count>(best[k_ - 1].amount) : 1;

    const auto is_large = [&](std::uint64_t leaf) { return leaf >> 32 > kLargeLeaf; };
    const auto large = std::count_if(by_size_.begin() + probed, by_size_.end(), is_large);
    const std::size_t skipped = std::min<std::size_t>(large, least * 3 / 5);
    std::nth_element(by_size_.begin() + probed, by_size_.end() - skipped, by_size_.end());
    const auto needed = static_cast<Count>(least - skipped);
    const auto falls_short = [&](std::uint32_t row) { return counts_[row] < needed; };
    std::uint32_t* end = std::remove_if(listed_.data(), listed_.data() + listed, falls_short);
    Count* counts = counts_.data();
    for (std::size_t i = probed; i < trees - skipped; ++i) {
      for (const std::uint32_t row : members(mates, i)) {
        if (__builtin_expect(++counts[row] == needed, 0)) *end++ = row;
      }
    }
    const Span<Entry> found = entries(end - listed_.data());
    if (skipped > 0) compare(found);
    forget(mates, trees - skipped);
    return found;
  }

 private:
  static constexpr std::size_t kLargeLeaf = 512;  // Reading a smaller one beats more comparisons.

  Span<const std::uint32_t> members(const Mates<std::uint32_t>& mates, std::size_t i) const {
    const auto& leaf = mates.leaves[static_cast<std::uint32_t>(by_size_[i])];
    return {leaf.items, leaf.size};
  }

  Span<Entry> entries(std::size_t listed) {
    entries_.resize(std::max(entries_.size(), listed));
    for (std::size_t i = 0; i < listed; ++i) {
      entries_[i] = {listed_[i], static_cast<double>(counts_[listed_[i]])};
    }
    return {entries_.data(), listed};
  }

  /// Replaces each amount with the count over all trees.
  void compare(Span<Entry> rows) const {
    const std::size_t trees = own_.size();
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::uint32_t* ahead =
          &leaf_starts_[rows[std::min(i + 4, rows.size() - 1)].slot * trees];
      for (std::size_t tree = 0; tree < trees; tree += 16) __builtin_prefetch(ahead + tree);
      const std::uint32_t* theirs = &leaf_starts_[rows[i].slot * trees];
      std::uint32_t shared = 0;
      for (std::size_t tree = 0; tree < trees; ++tree) shared += own_[tree] == theirs[tree] ? 1 : 0;
      rows[i].amount = shared;
    }
  }

  void forget(const Mates<std::uint32_t>& mates, std::size_t read) {
    if (mates.total * 16 > counts_.size()) return std::fill(counts_.begin(), counts_.end(), 0);
    for (std::size_t i = 0; i < read; ++i) {
      for (const std::uint32_t row : members(mates, i)) counts_[row] = 0;
    }
  }

  Span<const std::uint32_t> leaf_starts_;
  std::size_t k_;
  std::vector<Count> counts_;           // By row, of the leaves read; 0 between calls.
  std::vector<std::uint32_t> listed_;   // Rows.
  std::vector<std::uint32_t> own_;      // By tree.
  std::vector<std::uint64_t> by_size_;  // A leaf's size, above its tree.
  std::vector<Entry> entries_;
};

}  // namespace urwald::detail
