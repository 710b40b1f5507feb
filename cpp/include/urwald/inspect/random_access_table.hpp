#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "urwald/data/table.hpp"
#include "urwald/detail/parallel.hpp"
#include "urwald/model/schema.hpp"
#include "urwald/predict/cell_keys.hpp"

namespace urwald::detail {

/// Every cell, row by row, with NaN for those that are missing.
inline std::vector<double> dense_cells(const Schema& schema, const Table& table,
                                       const Execution& execution) {
  constexpr std::size_t kRows = 256;
  const std::size_t columns = table.columns();
  std::vector<double> cells(table.rows() * columns);
  parallel_for(pieces(table.rows(), kRows), execution, [&](std::size_t i, const Worker&) {
    const std::size_t end = std::min(table.rows(), (i + 1) * kRows);
    for (std::uint32_t j = 0; j < columns; ++j) {
      for (std::size_t row = i * kRows; row < end; ++row) {
        cells[row * columns + j] = cell_of(schema, table, row, j);
      }
    }
  });
  return cells;
}

/// A table whose cells are cheap to read in any order. Plain matrices and sparse tables are read in
/// place, and any other is copied once.
class RandomAccessTable {
 public:
  RandomAccessTable(const Schema& schema, const Table& table, const Execution& execution)
      : schema_(schema), table_(table) {
    for (const Feature& feature : schema.features) has_levels_ |= !feature.levels.empty();
    if (table.layout() == Table::Layout::sparse) return;
    if (table.layout() == Table::Layout::matrix && !has_levels_) {
      const DType dtype = table.column(0).dtype;
      if (dtype == DType::f32 || dtype == DType::f64 || dtype == DType::u8) return;
    }
    copy_ = dense_cells(schema, table, execution);
    table_ = Table::row_major(copy_.data(), table.rows(), table.columns());
  }
  RandomAccessTable(const RandomAccessTable&) = delete;
  RandomAccessTable& operator=(const RandomAccessTable&) = delete;

  /// Calls `use(read, has_levels)`: `read(row, feature)` is a cell, or NaN if it is missing.
  template <class Use>
  void visit(const Use& use) const {
    if (table_.layout() == Table::Layout::sparse) {
      const auto read = [&](auto row, auto j) { return cell_of(schema_, table_, row, j); };
      return use(read, std::true_type{});
    }
    if (has_levels_) return use(matrix_reader<double>(), std::true_type{});
    const DType dtype = table_.column(0).dtype;
    if (dtype == DType::f32) return use(matrix_reader<float>(), std::false_type{});
    if (dtype == DType::u8) return use(matrix_reader<std::uint8_t>(), std::false_type{});
    return use(matrix_reader<double>(), std::false_type{});
  }

  /// Starts to fetch a row, if it lies in a few cache lines.
  [[gnu::always_inline]] void prefetch(std::size_t row) const {
    constexpr std::ptrdiff_t kLine = 64;
    const auto bytes = table_.column_stride() * static_cast<std::ptrdiff_t>(table_.columns());
    if (bytes <= 0 || bytes > 16 * kLine) return;
    const Column first = table_.column(0);
    if (bytes > first.stride) return;
    const char* cells =
        static_cast<const char*>(first.data) + static_cast<std::ptrdiff_t>(row) * first.stride;
    for (std::ptrdiff_t at = 0; at < bytes; at += kLine) __builtin_prefetch(cells + at);
    __builtin_prefetch(cells + bytes - 1);
  }

 private:
  template <class T>
  struct MatrixReader {
    Column first;
    std::ptrdiff_t column_stride;

    double operator()(std::uint32_t row, std::uint32_t j) const {
      const char* column = static_cast<const char*>(first.data) + j * column_stride;
      return Column{column, first.dtype, first.stride}.get<T>(row);
    }
  };

  template <class T>
  MatrixReader<T> matrix_reader() const {
    return {table_.column(0), table_.column_stride()};
  }

  const Schema& schema_;
  Table table_;
  std::vector<double> copy_;
  bool has_levels_ = false;
};

}  // namespace urwald::detail
