#pragma once

// Takes rows through all the trees of a forest. A `visit(tree, first, count, words)` gets the words
// of the leaves that rows first .. first + count - 1 reach; each row sees the trees in their order.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "urwald/model/forest.hpp"
#include "urwald/predict/leaf_finder.hpp"

namespace urwald::detail {

/// Steps one row down many trees at once, so that their cache misses overlap. It never allocates.
class RowWalker {
 public:
  static constexpr std::size_t kTrees = 128;

  RowWalker(const Forest& forest, const Table& table, std::size_t row)  // NOLINT: keys_
      : forest_(forest), table_(table), row_(row), has_keys_(table.columns() < keys_.size()) {
    if (!has_keys_) return;
    keys_[0] = 0;
    for (std::size_t j = 0; j < table.columns(); ++j) keys_[j + 1] = key(j);
  }

  /// Writes the words of the row's leaves in trees `first` .. `first + count - 1`, up to kTrees.
  void find(std::size_t first, std::size_t count, Word* leaves) const {
    if (has_keys_) {
      find(first, count, leaves, [&](std::size_t slot) { return keys_[slot]; });
    } else {
      find(first, count, leaves, [&](std::size_t slot) { return slot == 0 ? 0 : key(slot - 1); });
    }
  }

 private:
  struct Lane {
    const Word* words;
    NodeId node;
    NodeId child_mask;
    std::uint32_t slot_shift;
    std::uint32_t tree;
  };

  double cell(std::size_t j) const { return cell_of(forest_.schema, table_, row_, j); }

  /// A category's key depends on the tree, so it takes the exact step, as a gap does.
  Key key(std::size_t j) const {
    const FeatureKind kind = forest_.schema.features[j].kind;
    if (kind == FeatureKind::numeric) return cell_key(table_.at(row_, j));
    return kind == FeatureKind::ordered ? cell_key(cell(j)) : kGapKey;
  }

  [[gnu::noinline]] NodeId exact_child(std::size_t tree, NodeId split) const {
    const Tree& walked = *forest_.trees[tree];
    return walked.child(split, cell(walked.feature(split)));
  }

  template <class KeyOfSlot>
  void find(std::size_t first, std::size_t count, Word* leaves, const KeyOfSlot& key_of) const {
    constexpr int kSteps = 4;
    std::array<Lane, kTrees> lanes;
    Lane* end = lanes.data();
    for (std::uint32_t i = 0; i < count; ++i) {
      const Tree& tree = *forest_.trees[first + i];
      const Packing packing = tree.packing();
      if (packing.wide_slots != nullptr) {
        leaves[i] = packing.words[tree.leaf_of([&](std::size_t j) { return cell(j); })];
      } else {
        *end++ = {packing.words, 0, packing.child(~Word{0}), packing.slot_shift(), i};
      }
    }
    while (end != lanes.data()) {
      for (int step = 0; step < kSteps; ++step) {
        for (Lane* lane = lanes.data(); lane != end; ++lane) {
          const Word word = lane->words[lane->node];
          const Key key = key_of(word >> lane->slot_shift);
          const Word sum = word + key;
          if (__builtin_expect(key == kGapKey || static_cast<Key>(sum) == 0, 0)) {
            lane->node = exact_child(first + lane->tree, lane->node);
          } else {
            lane->node = (sum >> 32) & lane->child_mask;
          }
          __builtin_prefetch(lane->words + lane->node);
        }
      }
      Lane* kept = lanes.data();
      for (const Lane* lane = kept; lane != end; ++lane) {
        const Word word = lane->words[lane->node];
        leaves[lane->tree] = word;
        *kept = *lane;
        kept += (word >> lane->slot_shift) != 0;
      }
      end = kept;
    }
  }

  const Forest& forest_;
  const Table& table_;
  std::size_t row_;
  std::array<Key, 1024> keys_;  ///< By slot. Wider rows are read a cell at a time, as needed.
  bool has_keys_;
};

template <class Visit>
void walk_row(const Forest& forest, const Table& table, std::size_t row, const Visit& visit) {
  const RowWalker walker(forest, table, row);
  std::array<Word, RowWalker::kTrees> leaves;
  for (std::size_t first = 0; first < forest.trees.size(); first += leaves.size()) {
    const std::size_t count = std::min(leaves.size(), forest.trees.size() - first);
    walker.find(first, count, leaves.data());
    for (std::size_t i = 0; i < count; ++i) visit(first + i, row, 1, &leaves[i]);
  }
}

/// Walks ranges of one table's rows in the way that suits their number. Each thread has its own.
class Walker {
 public:
  Walker(const Forest& forest, const Table& table)
      : forest_(forest), table_(table), finder_(forest.schema, table) {}

  template <class Visit>
  void walk(std::size_t first, std::size_t count, const Worker& worker, const Visit& visit) {
    constexpr std::size_t kFewRows = 12;
    if (count < kFewRows) {
      for (std::size_t i = 0; i < count; ++i) walk_row(forest_, table_, first + i, visit);
      return;
    }
    finder_.load(first, count);
    for (std::size_t tree = 0; tree < forest_.trees.size(); ++tree) {
      if (tree % 8 == 7) worker.poll();
      visit(tree, first, count, finder_.words(*forest_.trees[tree]));
    }
  }

 private:
  const Forest& forest_;
  const Table& table_;
  LeafFinder finder_;
};

/// Runs `task(first, count, walk)` on ranges of rows in parallel; `walk(visit)` walks the range.
template <class Task>
void walk_ranges(const Forest& forest, const Table& table, const Execution& execution,
                 std::size_t most_rows, const Task& task) {
  PerThread<Walker> walkers(execution);
  for_each_range(forest, table, execution, most_rows,
                 [&](std::size_t first, std::size_t count, const Worker& worker) {
                   Walker& walker = walkers.get(worker, forest, table);
                   task(first, count,
                        [&](const auto& visit) { walker.walk(first, count, worker, visit); });
                 });
}

}  // namespace urwald::detail
