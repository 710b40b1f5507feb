#pragma once

// A row's leaf mates are the indexed rows that share a leaf with it. Weights, proximities, outlier
// scores and quantiles are all read off them, a row at a time.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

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

  /// Looks up the leaves, a tree at a time so that it stays in the cache. Returns the chosen rows,
  /// counted from the start of the block.
  Span<const std::uint32_t> load(const Forest& forest, LeafFinder& block, const Worker& worker) {
    rows_.clear();
    const std::size_t step = query_.step;
    for (std::size_t i = (step - block.first() % step) % step; i < block.count(); i += step) {
      rows_.push_back(static_cast<std::uint32_t>(i));
    }
    leaves_.resize(rows_.size());
    stride_ = (rows_.size() + 8) / 8 * 8 | 8;  // An odd number of cache lines, and a spare range.
    ranges_.resize(index_.size() * stride_ + 16);
    for (std::size_t tree = 0; tree < index_.size() && !rows_.empty(); ++tree) {
      worker.poll();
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
    return rows_;
  }

  /// Those of the i-th chosen row. Those of the next are fetched from memory meanwhile.
  const Mates<Item>& mates(std::size_t i) {
    std::size_t total = 0;
    for (std::size_t tree = 0; tree < index_.size(); ++tree) {
      const Range* range = &ranges_[tree * stride_ + i];
      const auto [begin, end] = *range;
      const Item* items = index_[tree].items.data();
      mates_.leaves[tree] = {items + begin, begin, end - begin};
      total += end - begin;
      __builtin_prefetch(items + range[1].begin);
      __builtin_prefetch(items + range[1].end);
      __builtin_prefetch(range + 16);
    }
    mates_.total = total;
    return mates_;
  }

 private:
  struct Range {
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
  };

  const std::vector<Members>& index_;
  const MateQuery& query_;
  std::vector<std::uint32_t> rows_;
  std::vector<NodeId> leaves_;
  std::vector<Range> ranges_;  // By tree, then by chosen row.
  std::size_t stride_ = 0;
  Mates<Item> mates_;
};

/// Threads call `visit(row, mates, worker)` at once, for the rows of `table`.
template <class Members, class Visit>
void for_each_mates(const Forest& forest, const std::vector<Members>& index, const Table& table,
                    const MateQuery& query, const Execution& execution, const Visit& visit) {
  constexpr std::size_t kMostRanges = std::size_t{1} << 21;
  const std::size_t most_rows = std::clamp<std::size_t>(kMostRanges / index.size(), 1, 8192);
  PerThread<MateFinder<Members>> finders(execution);
  for_each_block(forest, table, execution, most_rows * query.step,
                 [&](LeafFinder& block, const Worker& worker) {
                   auto& finder = finders.get(worker, index, query);
                   const Span<const std::uint32_t> rows = finder.load(forest, block, worker);
                   for (std::size_t i = 0; i < rows.size(); ++i) {
                     worker.poll();
                     visit(block.first() + rows[i], finder.mates(i), worker);
                   }
                 });
}

}  // namespace urwald::detail
