#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "urwald/detail/buffer.hpp"
#include "urwald/detail/lanes.hpp"
#include "urwald/detail/parallel.hpp"
#include "urwald/detail/scratch.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/predict/key_block.hpp"

#define URWALD_KERNELS "urwald/predict/descend.simd.hpp"
#include "urwald/detail/each_isa.hpp"

namespace urwald::detail {

/// Memory streams a tree in faster than rows fetch it, if they are enough to visit most of it.
/// These are loads, since processors drop prefetches that come this fast.
template <class T>
void stream_in(Span<const T> items, std::size_t lines_wanted) {
  constexpr std::size_t kLine = kCacheLine / sizeof(T);
  if (items.size() > lines_wanted * kLine) return;
  const volatile T* item = items.data();
  for (std::size_t i = 0; i < items.size(); i += kLine) [[maybe_unused]]
    const T read = item[i];
}

/// Finds the leaves of a block of rows, one tree at a time. Each thread has its own.
class LeafFinder {
 public:
  /// Both must outlive it.
  LeafFinder(const Schema& schema, const Table& table) : block_(schema, table) {}

  /// Takes rows `first` .. `first + count - 1`, where `count` should not exceed block_rows(). The
  /// worker is polled while they go down a very deep tree.
  void load(std::size_t first, std::size_t count, const Worker* worker = nullptr) {
    worker_ = worker;
    block_.load(first, count);
    words_.reserve(count);
  }

  std::size_t first() const { return block_.first(); }
  std::size_t count() const { return block_.count(); }

  /// Writes the leaf of every loaded row.
  void find(const Tree& tree, NodeId* leaves) {
    const Word* found = descend(tree, nullptr);
    const Packing packing = tree.packing();
    for (std::size_t row = 0; row < count(); ++row) leaves[row] = packing.child(found[row]);
  }

  /// Writes the leaf of `rows[i]` to `leaves[i]`. The rows ascend and are counted from first().
  void find(const Tree& tree, Span<const std::uint32_t> rows, NodeId* leaves) {
    const Word* found = descend(tree, &rows);
    const Packing packing = tree.packing();
    for (const std::uint32_t row : rows) *leaves++ = packing.child(found[row]);
  }

  /// By loaded row, the word of its leaf, until the next call; with a subset, of those rows only.
  const Word* words(const Tree& tree, const Span<const std::uint32_t>* subset = nullptr) {
    stream_in<double>(tree.answers().values(), subset != nullptr ? subset->size() : count());
    return descend(tree, subset);
  }

 private:
  const Word* descend(const Tree& tree, const Span<const std::uint32_t>* subset) {
    block_.recode(tree);
    const std::size_t rows = subset != nullptr ? subset->size() : count();
    stream_in<Word>({tree.packing().words, tree.size()}, 4 * rows);
    URWALD_DISPATCH(descend)(tree, block_, subset, worker_, words_.data());
    return words_.data();
  }

  KeyBlock block_;
  Buffer<Word> words_;
  const Worker* worker_ = nullptr;
};

/// How many rows a block should have at most: many, as each block brings every tree into the cache
/// again, but few enough for their keys to stay in it.
inline std::size_t block_rows(const Table& table) {
  constexpr std::size_t kBlockKeys = std::size_t{1} << 20;
  constexpr std::size_t kStripe = KeyBlock::kStripeRows;
  return std::max<std::size_t>(kBlockKeys / (table.columns() + 8) / kStripe, 1) * kStripe;
}

inline void check_table(const Forest& forest, const Table& table) {
  if (forest.trees.empty()) throw std::invalid_argument("the forest has no trees");
  if (table.columns() == forest.schema.features.size()) return;
  throw std::invalid_argument("the table has " + std::to_string(table.columns()) +
                              " columns, but the forest was fitted on " +
                              std::to_string(forest.schema.features.size()));
}

/// Runs `task(first, count, worker)` on ranges of rows that give each thread the same work.
template <class Task>
void for_each_range(const Forest& forest, const Table& table, const Execution& execution,
                    std::size_t most_rows, const Task& task) {
  constexpr std::size_t kWalksWorthAThread = 2048;
  check_table(forest, table);
  const std::size_t rows = table.rows();
  if (rows == 0) return;
  const std::size_t threads =
      std::min(thread_count(execution), pieces(rows * forest.trees.size(), kWalksWorthAThread));
  const std::size_t limit = std::clamp<std::size_t>(most_rows, 1, block_rows(table));
  const std::size_t size = pieces(rows, pieces(pieces(rows, limit), threads) * threads);
  parallel_for(pieces(rows, size), execution, [&](std::size_t i, const Worker& worker) {
    task(i * size, std::min(size, rows - i * size), worker);
  });
}

/// Runs `task(finder, worker)` with each range loaded. The ranges depend on the thread count.
template <class Task>
void for_each_block(const Forest& forest, const Table& table, const Execution& execution,
                    std::size_t most_rows, const Task& task) {
  PerThread<LeafFinder> finders(execution);
  for_each_range(forest, table, execution, most_rows,
                 [&](std::size_t first, std::size_t count, const Worker& worker) {
                   LeafFinder& finder = finders.get(worker, forest.schema, table);
                   finder.load(first, count, &worker);
                   task(finder, worker);
                 });
}

}  // namespace urwald::detail
