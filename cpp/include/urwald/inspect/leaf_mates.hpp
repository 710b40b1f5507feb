#pragma once

// A row's leaf mates are the indexed rows that share a leaf with it. Weights, proximities, outlier
// scores and quantiles are all read off them, a row at a time.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

#include "urwald/detail/buffer.hpp"
#include "urwald/detail/tally.hpp"
#include "urwald/inspect/leaf_index.hpp"

namespace urwald::detail {

/// What an index lists for one row's leaf in each tree.
template <class Item>
struct Mates {
  struct Leaf {
    const Item* items;
    std::uint32_t start;  ///< Among the tree's items, which tells its leaves apart.
    std::uint32_t size;

    const Item* begin() const { return items; }
    const Item* end() const { return items + size; }
  };

  std::vector<Leaf> leaves;
  std::size_t total = 0;  ///< The sum of their sizes.
};

/// Adds up a row's mates. With `shares`, each tree hands out 1 among them, and otherwise 1 to each.
inline Span<Entry> add_up(const Mates<std::uint32_t>& mates, const LeafIndex& index, bool shares,
                          Tally::Order order, Tally& tally) {
  return tally.collect(mates.total, order, [&](const auto& add) {
    for (std::size_t tree = 0; tree < index.size(); ++tree) {
      const auto leaf = mates.leaves[tree];
      if (index[tree].shares.empty()) {
        const double equal = shares && leaf.size > 0 ? 1.0 / leaf.size : 1.0;
        for (const std::uint32_t row : leaf) add(row, equal);
      } else {
        const double* share = index[tree].shares.data() + leaf.start;
        for (const std::uint32_t row : leaf) add(row, *share++);
      }
    }
  });
}

struct MateQuery {
  std::size_t step = 1;  ///< Only every step-th row is looked at.
  /// Whether a tree has a say about a row; all have if this is empty.
  std::function<bool(std::size_t tree, std::size_t row)> counts;
  /// Rows with much the same leaves follow each other, and find their mates in the cache.
  bool alike_together = false;
};

/// One thread's means of finding the mates of a block of rows. A tree's `Members` have
/// `items`, and by node their `starts`.
template <class Members>
class MateFinder {
 public:
  using Item = typename decltype(Members::items)::value_type;

  MateFinder(const std::vector<Members>& index, const MateQuery& query)
      : index_(index), query_(query) {
    mates_.leaves.resize(index.size());
  }

  /// Looks up the leaves, a tree at a time so that it stays in the cache. Returns how many rows
  /// were chosen.
  std::size_t load(const Forest& forest, LeafFinder& block, const Worker& worker) {
    rows_.clear();
    const std::size_t step = query_.step;
    for (std::size_t i = (step - block.first() % step) % step; i < block.count(); i += step) {
      rows_.push_back(static_cast<std::uint32_t>(i));
    }
    leaves_.resize(rows_.size());
    stride_ = (rows_.size() + 8) / 8 * 8 | 8;  // An odd number of cache lines, and a spare range.
    ranges_ = room_.reserve(index_.size() * stride_ + 16);
    for (std::size_t tree = 0; tree < index_.size() && !rows_.empty(); ++tree) {
      worker.poll();
      stream_in<std::uint32_t>(index_[tree].starts, rows_.size());
      if (step == 1) {
        block.find(*forest.trees[tree], leaves_.data());
      } else {
        block.find(*forest.trees[tree], rows_, leaves_.data());
      }
      const std::uint32_t* starts = index_[tree].starts.data();
      Range* ranges = &ranges_[tree * stride_];
      for (std::size_t i = 0; i < rows_.size(); ++i) {
        ranges[i] = {starts[leaves_[i]], starts[leaves_[i] + 1]};
      }
      ranges[rows_.size()] = {};
      for (std::size_t i = 0; query_.counts && i < rows_.size(); ++i) {
        if (!query_.counts(tree, block.first() + rows_[i])) ranges[i] = {};
      }
    }
    order_.resize(rows_.size() + 1);
    std::iota(order_.begin(), order_.end(), 0);
    if (query_.alike_together) sort_by_leaves();
    return rows_.size();
  }

  /// The i-th row to visit, counted from the start of the block.
  std::size_t row(std::size_t i) const { return rows_[order_[i]]; }

  /// Those of the i-th row to visit. Those of the next are fetched from memory meanwhile.
  const Mates<Item>& mates(std::size_t i) {
    const Range* own = &ranges_[order_[i]];
    const Range* next = &ranges_[order_[i + 1]];
    std::size_t total = 0;
    for (std::size_t tree = 0, at = 0; tree < index_.size(); ++tree, at += stride_) {
      const auto [begin, end] = own[at];
      const Item* items = index_[tree].items.data();
      mates_.leaves[tree] = {items + begin, begin, end - begin};
      total += end - begin;
      __builtin_prefetch(items + next[at].begin);
      __builtin_prefetch(items + std::max(next[at].end, next[at].begin + 8));
    }
    // A cache line has the ranges of 8 rows, so the trees take turns.
    for (std::size_t tree = i % 8; tree < index_.size(); tree += 8) {
      __builtin_prefetch(own + tree * stride_ + 16);
    }
    mates_.total = total;
    return mates_;
  }

 private:
  struct Range {
    std::uint32_t begin;
    std::uint32_t end;
  };

  void sort_by_leaves() {
    std::sort(order_.begin(), order_.end() - 1, [&](std::uint32_t a, std::uint32_t b) {
      std::size_t at = 0;
      const std::size_t last = (index_.size() - 1) * stride_;
      while (at < last && ranges_[at + a].begin == ranges_[at + b].begin) at += stride_;
      return ranges_[at + a].begin < ranges_[at + b].begin;
    });
  }

  const std::vector<Members>& index_;
  const MateQuery& query_;
  std::vector<std::uint32_t> rows_;
  std::vector<std::uint32_t> order_;  // Indexes rows_, and then the spare range.
  std::vector<NodeId> leaves_;
  Buffer<Range> room_;
  Range* ranges_ = nullptr;  // By tree, then by chosen row.
  std::size_t stride_ = 0;
  Mates<Item> mates_;
};

/// Threads call `visit(row, mates, worker)` at once, for the rows of `table`.
template <class Members, class Visit>
void for_each_mates(const Forest& forest, const std::vector<Members>& index, const Table& table,
                    const MateQuery& query, const Execution& execution, const Visit& visit) {
  constexpr std::size_t kMostRanges = std::size_t{1} << 21;
  constexpr std::size_t kMatesPerPoll = std::size_t{1} << 16;  // And 64 rows at most.
  const std::size_t most_rows = std::clamp<std::size_t>(kMostRanges / index.size(), 1, 8192);
  PerThread<MateFinder<Members>> finders(execution);
  for_each_block(forest, table, execution, most_rows * query.step,
                 [&](LeafFinder& block, const Worker& worker) {
                   auto& finder = finders.get(worker, index, query);
                   const std::size_t rows = finder.load(forest, block, worker);
                   for (std::size_t i = 0, work = 0; i < rows; ++i) {
                     const auto& mates = finder.mates(i);
                     visit(block.first() + finder.row(i), mates, worker);
                     work += mates.total + index.size() + kMatesPerPoll / 64;
                     if (work < kMatesPerPoll) continue;
                     worker.poll();
                     work = 0;
                   }
                 });
}

}  // namespace urwald::detail
