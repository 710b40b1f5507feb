#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "urwald/detail/parallel.hpp"
#include "urwald/detail/simd.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/predict/key_block.hpp"
#include "urwald/predict/scratch.hpp"

namespace urwald::detail {

/// A row of a block on its way down a tree.
struct Cursor {
  NodeId node;
  std::uint32_t row;
};

/// The step that keys could not decide.
[[gnu::cold, gnu::noinline]] inline NodeId exact_child(const Tree& tree, NodeId split,
                                                       const KeyBlock& block, std::size_t row) {
  return tree.child(split, block.cell(row, tree.feature(split)));
}

}  // namespace urwald::detail

#define URWALD_KERNELS "urwald/predict/descend.simd.hpp"
#include "urwald/detail/each_isa.hpp"

namespace urwald::detail {

/// Finds the leaves of a block of rows, one tree at a time. Each thread has its own.
class LeafFinder {
 public:
  /// Both must outlive it.
  LeafFinder(const Schema& schema, const Table& table) : block_(schema, table) {}

  /// Takes rows `first` .. `first + count - 1`, where `count` should not exceed block_rows().
  void load(std::size_t first, std::size_t count) {
    block_.load(first, count);
    words_.resize(block_.capacity() + 1);
  }

  std::size_t first() const { return block_.first(); }
  std::size_t count() const { return block_.count(); }

  /// Writes the leaf of every loaded row.
  void find(const Tree& tree, NodeId* leaves) {
    const Word* found = words(tree);
    const Packing packing = tree.packing();
    for (std::size_t row = 0; row < count(); ++row) leaves[row] = packing.child(found[row]);
  }

  /// Writes the leaf of `rows[i]` to `leaves[i]`. The rows ascend and are counted from first().
  void find(const Tree& tree, Span<const std::uint32_t> rows, NodeId* leaves) {
    const Word* found = words(tree, &rows);
    const Packing packing = tree.packing();
    for (const std::uint32_t row : rows) *leaves++ = packing.child(found[row]);
  }

  /// By loaded row, the word of its leaf, until the next call; with a subset, of those rows only.
  const Word* words(const Tree& tree, const Span<const std::uint32_t>* subset = nullptr) {
    block_.recode(tree);
    prefetch(tree, subset != nullptr ? subset->size() : count());
    kernel(tree)(tree, block_, subset, words_.data());
    return words_.data();
  }

 private:
  using Kernel = void (*)(const Tree&, const KeyBlock&, const Span<const std::uint32_t>*, Word*);

  Kernel kernel(const Tree& tree) const {
    if (tree.packing().wide_slots != nullptr) return URWALD_DISPATCH(descend<true, true, true>);
    if (block_.has_gaps()) {
      return block_.rounded() ? URWALD_DISPATCH(descend<true, true, false>)
                              : URWALD_DISPATCH(descend<true, false, false>);
    }
    return block_.rounded() ? URWALD_DISPATCH(descend<false, true, false>)
                            : URWALD_DISPATCH(descend<false, false, false>);
  }

  /// Memory streams a tree in faster than rows fetch it, if they are enough to visit most of it.
  static void prefetch(const Tree& tree, std::size_t rows) {
    constexpr std::size_t kLineWords = 8;
    if (tree.size() > rows * 4 * kLineWords) return;
    const Word* words = tree.packing().words;
    for (std::size_t i = 0; i < tree.size(); i += kLineWords) __builtin_prefetch(words + i, 0, 2);
  }

  KeyBlock block_;
  std::vector<Word> words_;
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
  const auto parts = [](std::size_t whole, std::size_t part) { return (whole + part - 1) / part; };
  const std::size_t threads =
      std::min(thread_count(execution), parts(rows * forest.trees.size(), kWalksWorthAThread));
  const std::size_t limit = std::clamp<std::size_t>(most_rows, 1, block_rows(table));
  const std::size_t size = parts(rows, parts(parts(rows, limit), threads) * threads);
  parallel_for(parts(rows, size), execution, [&](std::size_t i, const Worker& worker) {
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
                   finder.load(first, count);
                   task(finder, worker);
                 });
}

}  // namespace urwald::detail
