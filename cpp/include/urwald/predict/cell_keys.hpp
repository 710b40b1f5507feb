#pragma once

// From the cells of a table to keys (see packed_node.hpp).

#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "urwald/data/table.hpp"
#include "urwald/detail/simd.hpp"
#include "urwald/model/packed_node.hpp"
#include "urwald/model/schema.hpp"

namespace urwald::detail {

/// A cell as Tree::goes_left takes it: NaN unless its feature holds it.
inline double cell_of(const Schema& schema, const Table& table, std::size_t row, std::size_t j) {
  const double cell = table.at(row, j);
  return schema.features[j].holds(cell) ? cell : std::numeric_limits<double>::quiet_NaN();
}

/// The cells of one row from column `j` on: of a matrix all of them, else just that one.
inline Column cells_from(const Table& table, std::size_t row, std::size_t j) {
  const Column column = table.column(j);
  return {static_cast<const char*>(column.data) + static_cast<std::ptrdiff_t>(row) * column.stride,
          column.dtype, table.column_stride()};
}

inline constexpr std::size_t kLineKeys = 16;

/// The narrowest floating type that holds a T, or comes nearest to it.
template <class T>
using RealFor = std::conditional_t<std::is_same_v<T, float> || sizeof(T) <= 2, float, double>;

/// What a walk over some keys must allow for.
using KeyNotes = std::uint32_t;
inline constexpr KeyNotes kHasGaps = 1;
inline constexpr KeyNotes kWasRounded = 2;  ///< Some cell is not exactly a float.

template <class Number>
Key encode(Number cell, KeyNotes& notes) {
  const Key key = cell_key(cell);
  notes |= key == kGapKey ? kHasGaps : 0;
  if constexpr (std::is_same_v<Number, double>) {
    notes |= ((static_cast<float>(cell) != cell) & (key != kGapKey)) ? kWasRounded : 0;
  }
  return key;
}

}  // namespace urwald::detail

#define URWALD_KERNELS "urwald/predict/cell_keys.simd.hpp"
#include "urwald/detail/each_isa.hpp"
