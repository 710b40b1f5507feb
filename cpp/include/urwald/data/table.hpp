#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <type_traits>

#include "urwald/detail/span.hpp"

namespace urwald {

enum class DType : std::uint8_t { f32, f64, i8, u8, i16, u16, i32, u32, i64, u64 };

template <class T>
constexpr DType dtype_of() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "cells must be plain numbers");
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? DType::f32 : DType::f64;
  const int log_size = (sizeof(T) > 1) + (sizeof(T) > 2) + (sizeof(T) > 4);
  return static_cast<DType>(2 + 2 * log_size + std::is_unsigned_v<T>);
}

/// Calls `visitor` with a zero of the type that `dtype` names.
template <class Visitor>
auto visit_dtype(DType dtype, const Visitor& visitor) {
  // clang-format off
  switch (dtype) {
    case DType::f32: return visitor(float{});
    case DType::f64: return visitor(double{});
    case DType::i8: return visitor(std::int8_t{});
    case DType::u8: return visitor(std::uint8_t{});
    case DType::i16: return visitor(std::int16_t{});
    case DType::u16: return visitor(std::uint16_t{});
    case DType::i32: return visitor(std::int32_t{});
    case DType::u32: return visitor(std::uint32_t{});
    case DType::i64: return visitor(std::int64_t{});
    default: return visitor(std::uint64_t{});
  }
  // clang-format on
}

/// A view of evenly spaced numbers, which need not be aligned.
struct Column {
  const void* data = nullptr;
  DType dtype = DType::f64;
  std::ptrdiff_t stride = sizeof(double);  ///< In bytes.

  template <class T>
  static Column of(const T* data) {
    return {data, dtype_of<T>(), sizeof(T)};
  }

  /// Cell `i`, where T is the type that `dtype` names.
  template <class T>
  T get(std::size_t i) const {
    T cell;
    std::memcpy(&cell, static_cast<const char*>(data) + static_cast<std::ptrdiff_t>(i) * stride,
                sizeof cell);
    return cell;
  }

  double operator[](std::size_t i) const {
    return visit_dtype(dtype, [&](auto t) { return static_cast<double>(get<decltype(t)>(i)); });
  }
};

/// Compressed sparse rows. Row r has the entries starts[r] .. starts[r + 1] - 1, with ascending
/// column indices; every other cell is 0.
struct SparseRows {
  const std::int64_t* starts = nullptr;
  const std::int32_t* indices = nullptr;
  Column values;
};

/// A view of the caller's rows; it copies nothing and must not outlive them. NaN is a missing
/// value. A cell of a column with levels is the level's index, and anything else there is missing.
class Table {
 public:
  enum class Layout : std::uint8_t { matrix, columns, sparse };

  Table() = default;

  template <class T>
  static Table row_major(const T* data, std::size_t rows, std::size_t columns) {
    return matrix({data, dtype_of<T>(), static_cast<std::ptrdiff_t>(columns * sizeof(T))},
                  sizeof(T), rows, columns);
  }

  template <class T>
  static Table column_major(const T* data, std::size_t rows, std::size_t columns) {
    return matrix(Column::of(data), static_cast<std::ptrdiff_t>(rows * sizeof(T)), rows, columns);
  }

  /// Columns like `first`, each `column_stride` bytes after the one before.
  static Table matrix(Column first, std::ptrdiff_t column_stride, std::size_t rows,
                      std::size_t columns) {
    Table table(Layout::matrix, rows, columns);
    table.first_ = first;
    table.column_stride_ = column_stride;
    return table;
  }

  /// Columns of any types. The array of views must outlive the table too.
  static Table from_columns(Span<const Column> columns, std::size_t rows) {
    Table table(Layout::columns, rows, columns.size());
    table.list_ = columns.data();
    return table;
  }

  static Table from_sparse(SparseRows cells, std::size_t rows, std::size_t columns) {
    for (std::size_t row = 0; row < rows; ++row) {
      const std::int64_t begin = cells.starts[row];
      const std::int64_t end = cells.starts[row + 1];
      bool valid = 0 <= begin && begin <= end && end <= cells.starts[rows];
      for (std::int64_t i = begin, last = -1; valid && i < end; last = cells.indices[i++]) {
        valid = last < cells.indices[i] && static_cast<std::size_t>(cells.indices[i]) < columns;
      }
      if (!valid) throw std::invalid_argument("sparse indices must be ascending and in range");
    }
    Table table(Layout::sparse, rows, columns);
    table.sparse_ = cells;
    return table;
  }

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }
  Layout layout() const { return layout_; }
  std::ptrdiff_t column_stride() const { return column_stride_; }  ///< Of a matrix.
  const SparseRows& sparse() const { return sparse_; }

  /// Of a table that is not sparse.
  Column column(std::size_t j) const {
    if (layout_ == Layout::columns) return list_[j];
    return {static_cast<const char*>(first_.data) + static_cast<std::ptrdiff_t>(j) * column_stride_,
            first_.dtype, first_.stride};
  }

  /// Any cell of any layout; too slow for an inner loop.
  double at(std::size_t row, std::size_t j) const {
    if (layout_ != Layout::sparse) return column(j)[row];
    const auto wanted = static_cast<std::int32_t>(j);
    const std::int32_t* end = sparse_.indices + sparse_.starts[row + 1];
    const std::int32_t* found =
        std::lower_bound(sparse_.indices + sparse_.starts[row], end, wanted);
    return found != end && *found == wanted ? sparse_.values[found - sparse_.indices] : 0.0;
  }

 private:
  Table(Layout layout, std::size_t rows, std::size_t columns)
      : layout_(layout), rows_(rows), columns_(columns) {}

  Layout layout_ = Layout::matrix;
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  Column first_;
  std::ptrdiff_t column_stride_ = 0;
  const Column* list_ = nullptr;
  SparseRows sparse_;
};

}  // namespace urwald
