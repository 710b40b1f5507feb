#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/data/table.hpp"
#include "urwald/detail/buffer.hpp"
#include "urwald/limits.hpp"
#include "urwald/model/schema.hpp"
#include "urwald/model/tree.hpp"
#include "urwald/predict/cell_keys.hpp"

namespace urwald::detail {

/// The keys (see packed_node.hpp) of a block of rows, in tiles of 16 rows. Within a tile each slot
/// is one cache line, so a vector reads one feature of many rows, and a row's keys stay close.
class KeyBlock {
 public:
  static constexpr std::size_t kTileRows = kLineKeys;
  /// Kernels take this many rows at a time, and may read the rows past the last up to it.
  static constexpr std::size_t kStripeRows = 64;

  KeyBlock(const Schema& schema, const Table& table) : schema_(&schema), table_(&table) {}

  void load(std::size_t first, std::size_t count) {
    const bool sparse = table_->layout() == Table::Layout::sparse;
    if (sparse) for_each_entry([](Key& key, double /*cell*/) { key = kZeroKey; });
    count_ = 0;
    if (count > capacity_) allocate(count);
    first_ = first;
    count_ = count;
    notes_ = 0;
    if (sparse) {
      for_each_entry([&](Key& key, double cell) { key = encode(cell, notes_); });
    } else {
      load_dense();
    }
    load_levels();
  }

  /// Gives each categorical feature the keys of its positions in this tree's order.
  void recode(const Tree& tree) {
    const std::int32_t* code = codes_.data();
    for (const std::uint32_t j : categorical_) {
      const LevelOrder* order = tree.level_order(j);
      if (order == nullptr || order->positions.empty()) {
        write(j, [&](std::size_t i) {
          return code[i] < 0 ? kGapKey : cell_key(static_cast<float>(code[i]));
        });
      } else {
        const std::int32_t* positions = order->positions.data();
        write(j, [&](std::size_t i) {
          return position_key(positions[std::max(code[i], 0)]) | static_cast<Key>(code[i] >> 31);
        });
      }
      code += count_;
    }
  }

  std::size_t first() const { return first_; }
  std::size_t count() const { return count_; }
  std::size_t tile_keys() const { return (table_->columns() + 1) * kTileRows; }
  bool has_gaps() const { return (notes_ & kHasGaps) != 0; }
  bool rounded() const { return (notes_ & kWasRounded) != 0; }

  const Key* keys() const { return keys_.data(); }
  /// Of a row's slot 0 among the keys; slot s is `s * kTileRows` further on.
  std::size_t place(std::size_t row) const {
    return row / kTileRows * tile_keys() + row % kTileRows;
  }

  double cell(std::size_t row, std::size_t j) const {
    return cell_of(*schema_, *table_, first_ + row, j);
  }

 private:
  static constexpr std::size_t kRunColumns = 64;

  Key& key(std::size_t row, std::size_t j) {
    return keys_.data()[place(row) + (j + 1) * kTileRows];
  }

  template <class KeyOfRow>
  void write(std::size_t j, const KeyOfRow& key_of_row) {
    for (std::size_t first = 0; first < count_; first += kTileRows) {
      Key* line = &key(first, j);
      const std::size_t rows = std::min(kTileRows, count_ - first);
      for (std::size_t i = 0; i < rows; ++i) line[i] = key_of_row(first + i);
    }
  }

  void allocate(std::size_t count) {
    const std::size_t capacity = (count + kStripeRows - 1) / kStripeRows * kStripeRows;
    check_limit(table_->columns(), kMaxColumns, "columns");  // A key's place has 32 bits.
    capacity_ = 0;
    Key* keys = keys_.reserve(place(capacity));
    // Dense rows overwrite every key, so only the tiles that they leave out need a value.
    const bool sparse = table_->layout() == Table::Layout::sparse;
    for (std::size_t row = 0; row < capacity; row += kTileRows) {
      if (sparse || row >= count) std::fill_n(keys + place(row), tile_keys(), kZeroKey);
      std::fill_n(keys + place(row), kTileRows, 0);
    }
    capacity_ = capacity;
  }

  /// A matrix is read in runs of columns, which share a type; other tables a column at a time.
  void load_dense() {
    const std::size_t columns = table_->columns();
    const std::size_t run = table_->layout() == Table::Layout::matrix ? kRunColumns : 1;
    for (std::size_t row = 0; row < count_; row += kTileRows) {
      for (std::size_t j = 0; j < columns; j += run) {
        visit_dtype(table_->column(j).dtype, [&](auto zero) {
          load_run<decltype(zero)>(row, j, std::min(run, columns - j));
        });
      }
    }
  }

  /// Lays the cells out as their keys will be, and then encodes whole lines. A tile that the rows
  /// do not fill repeats the last of them.
  template <class T>
  void load_run(std::size_t row, std::size_t first_column, std::size_t columns) {
    std::array<std::array<RealFor<T>, kTileRows>, kRunColumns> lines;
    for (std::size_t i = 0; i < kTileRows; ++i) {
      const Column cells =
          cells_from(*table_, first_ + std::min(row + i, count_ - 1), first_column);
#pragma GCC unroll 4
      for (std::size_t j = 0; j < columns; ++j) {
        lines[j][i] = static_cast<RealFor<T>>(cells.get<T>(j));
      }
    }
    notes_ |=
        URWALD_DISPATCH(encode_lines<RealFor<T>>)(lines.data(), columns, &key(row, first_column));
  }

  /// A sparse block is never cleared: only its entries are written, and taken back.
  template <class Visit>
  void for_each_entry(const Visit& visit) {
    const SparseRows& cells = table_->sparse();
    for (std::size_t row = 0; row < count_; ++row) {
      for (auto i = cells.starts[first_ + row]; i < cells.starts[first_ + row + 1]; ++i) {
        visit(key(row, cells.indices[i]), cells.values[i]);
      }
    }
  }

  void load_levels() {
    if (!features_listed_) list_features();
    for (const std::uint32_t j : ordered_) {
      write(j, [&](std::size_t i) { return encode(cell(i, j), notes_); });
    }
    codes_.clear();
    for (const std::uint32_t j : categorical_) {
      notes_ |= kHasGaps;  // Any tree may not have seen a level.
      for (std::size_t i = 0; i < count_; ++i) {
        const double code = cell(i, j);
        codes_.push_back(code >= 0 ? static_cast<std::int32_t>(code) : -1);
      }
    }
  }

  void list_features() {
    for (std::uint32_t j = 0; j < schema_->features.size(); ++j) {
      const FeatureKind kind = schema_->features[j].kind;
      if (kind == FeatureKind::ordered) ordered_.push_back(j);
      if (kind == FeatureKind::categorical) categorical_.push_back(j);
    }
    features_listed_ = true;
  }

  const Schema* schema_;
  const Table* table_;
  std::size_t first_ = 0;
  std::size_t count_ = 0;
  std::size_t capacity_ = 0;
  KeyNotes notes_ = 0;
  bool features_listed_ = false;
  Buffer<Key> keys_;
  std::vector<std::uint32_t> ordered_;
  std::vector<std::uint32_t> categorical_;
  std::vector<std::int32_t> codes_;  ///< By categorical feature and row; -1 for a gap.
};

}  // namespace urwald::detail
