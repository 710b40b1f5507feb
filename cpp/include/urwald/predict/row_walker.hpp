#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "urwald/detail/span.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/predict/cell_keys.hpp"

namespace urwald::detail {

inline bool all_numeric(const Schema& schema) {
  return std::all_of(schema.features.begin(), schema.features.end(),
                     [](const Feature& feature) { return feature.kind == FeatureKind::numeric; });
}

/// Steps one row down many trees at once, so that their cache misses overlap. It never allocates.
class RowWalker {
 public:
  /// `keys` is scratch space. Unless it has room for every slot, cells are read as they are needed.
  RowWalker(const Forest& forest, const Table& table, Span<Key> keys)
      : forest_(forest),
        table_(table),
        keys_(keys.size() > table.columns() ? keys.data() : nullptr),
        has_levels_(keys_ == nullptr || !all_numeric(forest.schema)) {}

  /// Calls `visit(tree, row, 1, word)` with the word of the row's leaf in each tree in turn.
  template <class Visit>
  void walk(std::size_t row, const Visit& visit) {
    load(row);
    std::array<Word, kTrees> leaves;
    for (std::size_t first = 0; first < forest_.trees.size(); first += kTrees) {
      const std::size_t count = std::min(kTrees, forest_.trees.size() - first);
      find(first, count, leaves.data());
      for (std::size_t i = 0; i < count; ++i) visit(first + i, row, 1, &leaves[i]);
    }
  }

 private:
  static constexpr std::size_t kTrees = 128;
  static constexpr std::size_t kNoRow = ~std::size_t{0};
  static constexpr int kStepsBetweenChecks = 4;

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

  void load(std::size_t row) {
    const std::size_t last = std::exchange(row_, row);
    keys_decide_ = false;
    if (keys_ == nullptr) return;
    keys_[0] = 0;
    if (has_levels_ || table_.layout() == Table::Layout::columns) {
      for (std::size_t j = 0; j < table_.columns(); ++j) keys_[j + 1] = key(j);
      return;
    }
    KeyNotes notes = 0;
    if (table_.layout() == Table::Layout::sparse) {
      const SparseRows& cells = table_.sparse();
      // Only the last row's entries are taken back, so that a row costs no more than its own.
      if (last == kNoRow) {
        std::fill_n(keys_ + 1, table_.columns(), kZeroKey);
      } else {
        for (auto i = cells.starts[last]; i < cells.starts[last + 1]; ++i) {
          keys_[cells.indices[i] + 1] = kZeroKey;
        }
      }
      for (auto i = cells.starts[row]; i < cells.starts[row + 1]; ++i) {
        keys_[cells.indices[i] + 1] = encode(cells.values[i], notes);
      }
    } else {
      const Column cells = cells_from(table_, row, 0);
      notes =
          visit_dtype(cells.dtype, [&](auto zero) { return load_cells<decltype(zero)>(cells); });
    }
    keys_decide_ = notes == 0;
  }

  template <class T>
  KeyNotes load_cells(Column cells) const {
    KeyNotes notes = 0;
    std::size_t j = 0;
    if (std::is_floating_point_v<T> && cells.stride == sizeof(T)) {
      const std::size_t lines = table_.columns() / kLineKeys;
      notes = URWALD_DISPATCH(encode_lines<RealFor<T>>)(cells.data, lines, keys_ + 1);
      j = lines * kLineKeys;
    }
    for (; j < table_.columns(); ++j) {
      keys_[j + 1] = encode(static_cast<RealFor<T>>(cells.get<T>(j)), notes);
    }
    return notes;
  }

  [[gnu::noinline]] NodeId exact_child(std::size_t tree, NodeId split) const {
    const Tree& walked = *forest_.trees[tree];
    return walked.child(split, cell(walked.feature(split)));
  }

  /// Writes the words of the row's leaves in trees `first` .. `first + count - 1`.
  void find(std::size_t first, std::size_t count, Word* leaves) const {
    const auto stored = [keys = keys_](std::size_t slot) { return keys[slot]; };
    const auto read = [&](std::size_t slot) { return slot == 0 ? 0 : key(slot - 1); };
    if (keys_decide_) return step<false>(first, count, leaves, stored);
    if (keys_ != nullptr) return step<true>(first, count, leaves, stored);
    step<true>(first, count, leaves, read);
  }

  template <bool kDoubts, class KeyOfSlot>
  void step(std::size_t first, std::size_t count, Word* leaves, const KeyOfSlot& key_of) const {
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
      for (int pass = 0; pass < kStepsBetweenChecks; ++pass) {
        for (Lane* lane = lanes.data(); lane != end; ++lane) {
          const Word word = lane->words[lane->node];
          const Key key = key_of(word >> lane->slot_shift);
          const Word sum = word + key;
          const bool in_doubt = kDoubts && (key == kGapKey || static_cast<Key>(sum) == 0);
          lane->node = __builtin_expect(in_doubt, 0) ? exact_child(first + lane->tree, lane->node)
                                                     : (sum >> 32) & lane->child_mask;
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
  Key* keys_;  ///< By slot.
  std::size_t row_ = kNoRow;
  bool has_levels_;
  bool keys_decide_ = false;
};

template <class Visit>
void walk_row(const Forest& forest, const Table& table, std::size_t row, const Visit& visit) {
  std::array<Key, 2048> keys;
  RowWalker(forest, table, keys).walk(row, visit);
}

}  // namespace urwald::detail
