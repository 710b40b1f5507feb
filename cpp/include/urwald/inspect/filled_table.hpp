#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "urwald/data/table.hpp"
#include "urwald/detail/parallel.hpp"
#include "urwald/detail/require.hpp"
#include "urwald/limits.hpp"
#include "urwald/model/schema.hpp"

namespace urwald {

/// A copy of a table, which remembers where its missing cells were while they are filled in.
struct FilledTable {
  std::size_t rows = 0;
  std::vector<double> cells;                     ///< Column by column.
  std::vector<std::vector<std::uint32_t>> gaps;  ///< By column, its missing rows, ascending.

  std::size_t columns() const { return gaps.size(); }
  double* column(std::size_t j) { return cells.data() + j * rows; }
  const double* column(std::size_t j) const { return cells.data() + j * rows; }
  Table table() const { return Table::column_major(cells.data(), rows, columns()); }
};

namespace detail {

using RowList = std::vector<std::uint32_t>;

/// Copies the given rows of `table`. Gaps are left as NaN.
inline FilledTable find_gaps(const Table& table, const std::vector<Feature>& features,
                             const RowList& rows, const Execution& execution) {
  require(table.layout() != Table::Layout::sparse,
          "imputation needs a dense table, as it fills a dense copy");
  require(table.columns() == features.size(), "X has ", table.columns(), " columns, not ",
          features.size());
  FilledTable copy{rows.size(), std::vector<double>(rows.size() * features.size()),
                   std::vector<RowList>(features.size())};
  parallel_for(features.size(), execution, [&](std::size_t j, const Worker&) {
    const Column column = table.column(j);
    for (std::uint32_t i = 0; i < rows.size(); ++i) {
      const double cell = column[rows[i]];
      const bool known = features[j].holds(cell);
      copy.column(j)[i] = known ? cell : std::numeric_limits<double>::quiet_NaN();
      if (!known) copy.gaps[j].push_back(i);
    }
  });
  return copy;
}

/// The rows below `rows` that `keeps`.
template <class Keeps>
RowList rows_where(std::size_t rows, const Keeps& keeps) {
  check_limit(rows, kMaxRows, "rows");
  RowList kept;
  for (std::uint32_t row = 0; row < rows; ++row) {
    if (keeps(row)) kept.push_back(row);
  }
  return kept;
}

/// The rows whose cell in column j can stand in for a missing one: it was given, and is finite.
inline RowList donors(const FilledTable& table, std::size_t j) {
  auto gap = table.gaps[j].begin();
  return rows_where(table.rows, [&](std::uint32_t row) {
    const bool missing = gap != table.gaps[j].end() && *gap == row;
    gap += missing ? 1 : 0;
    return !missing && std::isfinite(table.column(j)[row]);
  });
}

/// The given rows of an array with `width` entries for each row; nothing if it is empty.
template <class T>
std::vector<T> gather(Span<const T> values, const RowList& rows, std::size_t width = 1) {
  std::vector<T> picked(values.empty() ? 0 : rows.size() * width);
  for (std::size_t i = 0; !values.empty() && i < rows.size(); ++i) {
    std::copy_n(&values[rows[i] * width], width, &picked[i * width]);
  }
  return picked;
}

/// The given rows of every column but `skipped`, which may be past the last.
inline FilledTable gather(const FilledTable& table, const RowList& rows, std::size_t skipped,
                          const Execution& execution) {
  const std::size_t columns = table.columns() - (skipped < table.columns() ? 1 : 0);
  FilledTable part{rows.size(), std::vector<double>(rows.size() * columns),
                   std::vector<RowList>(columns)};
  parallel_for(columns, execution, [&](std::size_t j, const Worker&) {
    const double* source = table.column(j < skipped ? j : j + 1);
    for (std::size_t i = 0; i < rows.size(); ++i) part.column(j)[i] = source[rows[i]];
  });
  return part;
}

}  // namespace detail
}  // namespace urwald
