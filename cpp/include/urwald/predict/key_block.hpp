#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <type_traits>
#include <vector>

#include "urwald/data/table.hpp"
#include "urwald/model/schema.hpp"
#include "urwald/model/tree.hpp"

namespace urwald::detail {

/// A cell as Tree::goes_left takes it: NaN unless its feature holds it.
inline double cell_of(const Schema& schema, const Table& table, std::size_t row, std::size_t j) {
  const double cell = table.at(row, j);
  return schema.features[j].holds(cell) ? cell : std::numeric_limits<double>::quiet_NaN();
}

/// The keys (see packed_node.hpp) of a block of rows, in tiles of 16 rows. Within a tile each slot
/// is one cache line, so a vector reads one feature of many rows, and a row's keys stay close.
class KeyBlock {
 public:
  static constexpr std::size_t kTileRows = 16;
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
    has_gaps_ = rounded_ = false;
    if (sparse) {
      for_each_entry([&](Key& key, double cell) { key = encode(cell, has_gaps_, rounded_); });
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
  std::size_t capacity() const { return capacity_; }
  std::size_t tile_keys() const { return (table_->columns() + 1) * kTileRows; }
  bool has_gaps() const { return has_gaps_; }
  bool rounded() const { return rounded_; }  ///< Whether some cell is not exactly a float.

  /// By row, its slot 0; slot s is `s * kTileRows` further on.
  const Key* const* rows() const { return rows_.data(); }

  double cell(std::size_t row, std::size_t j) const {
    return cell_of(*schema_, *table_, first_ + row, j);
  }

 private:
  struct alignas(64) Line {
    std::array<Key, kTileRows> keys;
  };

  template <class T>
  static Key encode(T cell, bool& has_gaps, bool& rounded) {
    using Real = std::conditional_t<std::is_same_v<T, float> || sizeof(T) <= 2, float, double>;
    const auto real = static_cast<Real>(cell);
    const Key key = cell_key(real);
    has_gaps |= key == kGapKey;
    rounded |= (static_cast<float>(real) < real) | (static_cast<float>(real) > real);
    return key;
  }

  Key& key(std::size_t row, std::size_t j) { return rows_[row][(j + 1) * kTileRows]; }

  template <class KeyOfRow>
  void write(std::size_t j, const KeyOfRow& key_of_row) {
    for (std::size_t i = 0; i < count_; ++i) key(i, j) = key_of_row(i);
  }

  void allocate(std::size_t count) {
    const std::size_t capacity = (count + kStripeRows - 1) / kStripeRows * kStripeRows;
    const std::size_t slots = table_->columns() + 1;
    capacity_ = 0;
    lines_.reset(new Line[capacity / kTileRows * slots]);  // NOLINT: make_unique would zero it
    rows_.resize(capacity + 1);
    for (std::size_t row = 0; row < capacity; ++row) {
      rows_[row] = &lines_[row / kTileRows * slots].keys[row % kTileRows];
    }
    rows_[capacity] = rows_[0];
    // Dense rows overwrite every key, so only the tiles that they may leave unfilled need a value.
    const bool sparse = table_->layout() == Table::Layout::sparse;
    for (std::size_t row = 0; row < capacity; row += kTileRows) {
      if (sparse || row + kTileRows > count) std::fill_n(rows_[row], tile_keys(), kZeroKey);
      std::fill_n(rows_[row], kTileRows, 0);
    }
    capacity_ = capacity;
  }

  void load_dense() {
    for (std::size_t row = 0; row < count_; row += kTileRows) {
      const std::size_t rows = std::min(kTileRows, count_ - row);
      for (std::size_t j = 0; j < table_->columns(); ++j) {
        const Column column = table_->column(j);
        visit_dtype(column.dtype, [&, first = first_ + row, keys = &key(row, j)](auto zero) {
          bool has_gaps = false;
          bool rounded = false;
          for (std::size_t i = 0; i < rows; ++i) {
            keys[i] = encode(column.get<decltype(zero)>(first + i), has_gaps, rounded);
          }
          has_gaps_ |= has_gaps;
          rounded_ |= rounded;
        });
      }
    }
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
      write(j, [&](std::size_t i) { return encode(cell(i, j), has_gaps_, rounded_); });
    }
    codes_.clear();
    for (const std::uint32_t j : categorical_) {
      has_gaps_ = true;  // Any tree may not have seen a level.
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
  bool has_gaps_ = false;
  bool rounded_ = false;
  bool features_listed_ = false;
  std::unique_ptr<Line[]> lines_;  // NOLINT(modernize-avoid-c-arrays)
  std::vector<Key*> rows_;
  std::vector<std::uint32_t> ordered_;
  std::vector<std::uint32_t> categorical_;
  std::vector<std::int32_t> codes_;  ///< By categorical feature and row; -1 for a gap.
};

}  // namespace urwald::detail
