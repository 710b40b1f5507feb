#pragma once

// A row's leaf mates are the indexed rows that share a leaf with it. Weights, proximities, outlier
// scores and quantiles are all read off one tally of them, taken a row at a time.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

#include "urwald/detail/tally.hpp"
#include "urwald/inspect/leaf_index.hpp"

namespace urwald::detail {

struct MateQuery {
  std::size_t slots = 0;              ///< Of the tally.
  Span<const std::uint32_t> slot_of;  ///< By indexed row; if empty, its own number.
  /// Each tree hands out 1 in proportion to the mates' weights, rather than 1 to every mate.
  bool shares = false;
  std::size_t step = 1;  ///< Only every step-th row is looked at.
  /// Whether a tree has a say about a row; all have if this is empty.
  std::function<bool(std::size_t tree, std::size_t row)> counts;
};

/// One thread's means of tallying the mates of a block of rows.
class MateCounter {
 public:
  MateCounter(const LeafIndex& index, const MateQuery& query)
      : index_(index), query_(query), tally_(query.slots) {}

  /// Looks up the leaves, a tree at a time so that it stays in the cache. Returns the chosen rows,
  /// counted from the start of the block.
  Span<const std::uint32_t> load(const Forest& forest, LeafFinder& block, const Worker& worker) {
    rows_.clear();
    const std::size_t step = query_.step;
    for (std::size_t i = (step - block.first() % step) % step; i < block.count(); i += step) {
      rows_.push_back(static_cast<std::uint32_t>(i));
    }
    leaves_.resize(rows_.size());
    stride_ = (rows_.size() + 8) | 8;  // An odd number of cache lines, and room to look ahead.
    ranges_.assign(index_.size() * stride_, {});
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
      for (std::size_t i = 0; query_.counts && i < rows_.size(); ++i) {
        if (!query_.counts(tree, block.first() + rows_[i])) ranges[i] = {};
      }
    }
    return rows_;
  }

  /// The tally of the i-th chosen row, by ascending slot.
  Span<Entry> mates(std::size_t i) {
    std::size_t adds = 0;
    for (std::size_t tree = 0; tree < index_.size(); ++tree) {
      const Range* range = &ranges_[tree * stride_ + i];
      adds += range->end - range->begin;
      __builtin_prefetch(index_[tree].rows.data() + range[1].begin);
    }
    return tally_.collect(adds, [&](const auto& add) {
      const std::uint32_t* slot_of = query_.slot_of.data();
      if (query_.slot_of.empty()) return for_each_mate(i, add);
      for_each_mate(i, [&](std::uint32_t row, double amount) { add(slot_of[row], amount); });
    });
  }

 private:
  struct Range {
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
  };

  template <class Add>
  void for_each_mate(std::size_t i, const Add& add) const {
    for (std::size_t tree = 0; tree < index_.size(); ++tree) {
      const auto [begin, end] = ranges_[tree * stride_ + i];
      if (begin == end) continue;
      const std::uint32_t* rows = index_[tree].rows.data();
      if (index_[tree].weights.empty()) {
        const double amount = query_.shares ? 1.0 / (end - begin) : 1.0;
        for (std::size_t at = begin; at < end; ++at) add(rows[at], amount);
      } else {
        const double* weights = index_[tree].weights.data();
        const double total = std::accumulate(weights + begin, weights + end, 0.0);
        for (std::size_t at = begin; at < end; ++at) add(rows[at], weights[at] / total);
      }
    }
  }

  const LeafIndex& index_;
  const MateQuery& query_;
  Tally tally_;
  std::vector<std::uint32_t> rows_;
  std::vector<NodeId> leaves_;
  std::vector<Range> ranges_;  // By tree, then by chosen row.
  std::size_t stride_ = 0;
};

/// Gets a row of the table and its tally, which it may change. Threads call it at once.
using MateVisitor = std::function<void(std::size_t row, Span<Entry> mates)>;

/// Memory beyond the index is a tally and a block of leaves for each thread, whatever their size.
inline void for_each_tally(const Forest& forest, const LeafIndex& index, const Table& table,
                           const MateQuery& query, const Execution& execution,
                           const MateVisitor& visit) {
  constexpr std::size_t kMostRanges = std::size_t{1} << 21;
  const std::size_t most_rows = std::clamp<std::size_t>(kMostRanges / index.size(), 1, 8192);
  PerThread<MateCounter> counters(execution);
  for_each_block(forest, table, execution, most_rows * query.step,
                 [&](LeafFinder& block, const Worker& worker) {
                   MateCounter& counter = counters.get(worker, index, query);
                   const Span<const std::uint32_t> rows = counter.load(forest, block, worker);
                   for (std::size_t i = 0; i < rows.size(); ++i) {
                     worker.poll();
                     visit(block.first() + rows[i], counter.mates(i));
                   }
                 });
}

}  // namespace urwald::detail
