#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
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

using Rows = std::vector<std::uint32_t>;

/// Copies the given rows of `table`. Gaps are left as NaN.
inline FilledTable find_gaps(const Table& table, const std::vector<Feature>& features,
                             const Rows& rows, const Execution& execution) {
  require(table.layout() != Table::Layout::sparse,
          "imputation needs a dense table, as it fills a dense copy");
  require(table.columns() == features.size(), "X has ", table.columns(), " columns, not ",
          features.size());
  FilledTable copy{rows.size(), std::vector<double>(rows.size() * features.size()),
                   std::vector<Rows>(features.size())};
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
Rows rows_where(std::size_t rows, const Keeps& keeps) {
  check_limit(rows, kMaxRows, "rows");
  Rows kept;
  for (std::uint32_t row = 0; row < rows; ++row) {
    if (keeps(row)) kept.push_back(row);
  }
  return kept;
}

/// The rows whose cell in column j can stand in for a missing one: it was given, and is finite.
inline Rows donors(const FilledTable& table, std::size_t j) {
  auto gap = table.gaps[j].begin();
  return rows_where(table.rows, [&](std::uint32_t row) {
    const bool missing = gap != table.gaps[j].end() && *gap == row;
    gap += missing ? 1 : 0;
    return !missing && std::isfinite(table.column(j)[row]);
  });
}

/// The given rows of an array with `width` entries for each row; nothing if it is empty.
template <class T>
std::vector<T> gather(Span<const T> values, const Rows& rows, std::size_t width = 1) {
  std::vector<T> picked(values.empty() ? 0 : rows.size() * width);
  for (std::size_t i = 0; !values.empty() && i < rows.size(); ++i) {
    std::copy_n(&values[rows[i] * width], width, &picked[i * width]);
  }
  return picked;
}

/// The given rows of every column but `skipped`, which may be past the last.
inline FilledTable gather(const FilledTable& table, const Rows& rows, std::size_t skipped,
                          const Execution& execution) {
  const std::size_t columns = table.columns() - (skipped < table.columns() ? 1 : 0);
  FilledTable part{rows.size(), std::vector<double>(rows.size() * columns),
                   std::vector<Rows>(columns)};
  parallel_for(columns, execution, [&](std::size_t j, const Worker&) {
    const double* source = table.column(j < skipped ? j : j + 1);
    for (std::size_t i = 0; i < rows.size(); ++i) part.column(j)[i] = source[rows[i]];
  });
  return part;
}

/// What a column's gaps get at first, and the yardstick for later changes.
struct RoughFill {
  double value = 0;   ///< The weighted median, or the commonest level.
  double spread = 0;  ///< The mean of `distance` from there to the given cells.

  static double distance(const Feature& feature, double a, double b) {
    return feature.kind == FeatureKind::numeric ? std::abs(a - b) : double(a != b);
  }

  RoughFill() = default;

  /// Of column j. `weights` are by row, and empty if equal.
  RoughFill(const FilledTable& table, std::size_t j, const Feature& feature,
            const std::vector<double>& weights) {
    Rows rows = donors(table, j);
    require(!rows.empty(), "column ",
            feature.name.empty() ? std::to_string(j) : "'" + feature.name + "'",
            " of X has no finite value to learn from: drop it");
    const double* cells = table.column(j);
    const auto weight = [&](std::uint32_t row) { return weights.empty() ? 1 : weights[row]; };
    double total = 0;
    for (const std::uint32_t row : rows) total += weight(row);
    if (feature.kind == FeatureKind::numeric) {
      std::stable_sort(rows.begin(), rows.end(),
                       [&](auto a, auto b) { return cells[a] < cells[b]; });
      double below = 0;
      value = cells[*std::find_if(rows.begin(), rows.end() - 1,
                                  [&](auto row) { return (below += weight(row)) >= total / 2; })];
    } else {
      std::vector<double> levels(feature.levels.size());
      for (const std::uint32_t row : rows)
        levels[static_cast<std::size_t>(cells[row])] += weight(row);
      value = static_cast<double>(std::max_element(levels.begin(), levels.end()) - levels.begin());
    }
    for (const std::uint32_t row : rows) {
      spread += weight(row) / total * distance(feature, cells[row], value);
    }
  }
};

}  // namespace detail
}  // namespace urwald
