#pragma once

// From the cells of a table to keys (see packed_node.hpp).

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "urwald/data/table.hpp"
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

/// Makes keys, and notes what a walk over them must allow for.
class KeyEncoder {
 public:
  static constexpr std::size_t kLineKeys = 16;

  /// The narrowest floating type that holds a T, or comes nearest to it.
  template <class T>
  using Real = std::conditional_t<std::is_same_v<T, float> || sizeof(T) <= 2, float, double>;
  template <class T>
  using Line = std::array<Real<T>, kLineKeys>;

  bool has_gaps() const { return gaps_ != 0; }
  bool rounded() const { return rounded_ != 0; }  ///< Some cell was not exactly a float.
  void expect_gaps() { gaps_ = 1; }

  template <class Number>
  Key encode(Number cell) {
    const Key key = cell_key(cell);
    const auto near = static_cast<float>(cell);
    gaps_ |= static_cast<std::uint32_t>(key == kGapKey);
    rounded_ |= static_cast<std::uint32_t>((near < cell) | (near > cell));
    return key;
  }

  /// The fixed length, and a copy of the notes that the keys cannot alias, let this vectorise.
  template <class Number>
  void encode(const std::array<Number, kLineKeys>& cells, Key* __restrict keys) {
    KeyEncoder copy = *this;
    for (std::size_t i = 0; i < kLineKeys; ++i) keys[i] = copy.encode(cells[i]);
    *this = copy;
  }

 private:
  std::uint32_t gaps_ = 0;
  std::uint32_t rounded_ = 0;
};

}  // namespace urwald::detail
