#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "urwald/detail/span.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/predict/cell_keys.hpp"

namespace urwald::detail {

/// Steps one row down many trees at once, so that their cache misses overlap. It never allocates.
class RowWalker {
 public:
  /// `keys` is scratch space. Unless it has room for every slot, cells are read as they are needed.
  RowWalker(const Forest& forest, const Table& table, Span<Key> keys)
      : forest_(forest),
        table_(table),
        keys_(keys.size() > table.columns() ? keys.data() : nullptr) {
    const auto& features = forest.schema.features;
    has_levels_ = keys_ == nullptr || std::any_of(features.begin(), features.end(), [](auto& f) {
                    return f.kind != FeatureKind::numeric;
                  });
  }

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

  struct Lane {
    const Word* words;
    Word word;
    NodeId node;  ///< Kept up only where an exact step may need it.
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
    row_ = row;
    keys_decide_ = false;
    if (keys_ == nullptr) return;
    keys_[0] = 0;
    if (has_levels_ || table_.layout() == Table::Layout::columns) {
      for (std::size_t j = 0; j < table_.columns(); ++j) keys_[j + 1] = key(j);
      return;
    }
    KeyEncoder encoder;
    if (table_.layout() == Table::Layout::sparse) {
      const SparseRows& cells = table_.sparse();
      std::fill_n(keys_ + 1, table_.columns(), kZeroKey);
      for (auto i = cells.starts[row]; i < cells.starts[row + 1]; ++i) {
        keys_[cells.indices[i] + 1] = encoder.encode(cells.values[i]);
      }
    } else {
      const Column cells = cells_from(table_, row, 0);
      encoder = visit_dtype(cells.dtype, [&](auto zero) { return encode<decltype(zero)>(cells); });
    }
    keys_decide_ = !encoder.has_gaps() && !encoder.rounded();
  }

  template <class T>
  KeyEncoder encode(Column cells) const {
    constexpr std::size_t kLine = KeyEncoder::kLineKeys;
    KeyEncoder encoder;
    std::size_t j = 0;
    for (; cells.stride == sizeof(T) && j + kLine <= table_.columns(); j += kLine) {
      const Column packed{cells.data, cells.dtype, sizeof(T)};
      KeyEncoder::Line<T> line;
      for (std::size_t i = 0; i < kLine; ++i) {
        line[i] = static_cast<KeyEncoder::Real<T>>(packed.get<T>(j + i));
      }
      encoder.encode(line, keys_ + j + 1);
    }
    for (; j < table_.columns(); ++j) {
      keys_[j + 1] = encoder.encode(static_cast<KeyEncoder::Real<T>>(cells.get<T>(j)));
    }
    return encoder;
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
        *end++ = {packing.words,           *packing.words,       0,
                  packing.child(~Word{0}), packing.slot_shift(), i};
      }
    }
    const auto advance = [&](Lane& lane, Word word) {
      const Key key = key_of(word >> lane.slot_shift);
      const Word sum = word + key;
      NodeId child = (sum >> 32) & lane.child_mask;
      if constexpr (kDoubts) {
        if (__builtin_expect(key == kGapKey || static_cast<Key>(sum) == 0, 0)) {
          child = exact_child(first + lane.tree, lane.node);
        }
        lane.node = child;
      }
      return lane.words[child];
    };
    while (end != lanes.data()) {
      for (int pass = 0; pass < 2; ++pass) {
        for (Lane* lane = lanes.data(); lane != end; ++lane) {
          lane->word = advance(*lane, advance(*lane, lane->word));
        }
      }
      Lane* kept = lanes.data();
      for (const Lane* lane = kept; lane != end; ++lane) {
        const bool moving = (lane->word >> lane->slot_shift) != 0;
        leaves[lane->tree] = lane->word;
        *kept = *lane;
        kept += moving;
      }
      end = kept;
    }
  }

  const Forest& forest_;
  const Table& table_;
  Key* keys_;  ///< By slot.
  std::size_t row_ = 0;
  bool has_levels_;
  bool keys_decide_ = false;
};

template <class Visit>
void walk_row(const Forest& forest, const Table& table, std::size_t row, const Visit& visit) {
  std::array<Key, 2048> keys;
  RowWalker(forest, table, keys).walk(row, visit);
}

}  // namespace urwald::detail
