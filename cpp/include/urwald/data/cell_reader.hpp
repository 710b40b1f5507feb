#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <vector>

#include "urwald/data/dataset.hpp"
#include "urwald/detail/span.hpp"

namespace urwald::detail {

/// The entries of a sparse table by column, and within a column by position.
struct SparseColumns {
  std::vector<std::size_t> starts;
  std::vector<std::uint32_t> positions;
  std::vector<double> values;

  SparseColumns() = default;

  SparseColumns(const Table& table, Span<const std::uint32_t> rows) : starts(table.columns() + 2) {
    const SparseRows& cells = table.sparse();
    for (const std::uint32_t row : rows) {
      for (auto i = cells.starts[row]; i < cells.starts[row + 1]; ++i)
        ++starts[cells.indices[i] + 2];
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    positions.resize(starts.back());
    values.resize(starts.back());
    for (std::uint32_t position = 0; position < rows.size(); ++position) {
      for (auto i = cells.starts[rows[position]]; i < cells.starts[rows[position] + 1]; ++i) {
        const std::size_t at = starts[cells.indices[i] + 1]++;
        positions[at] = position;
        values[at] = cells.values[i];
      }
    }
    starts.pop_back();
  }
};

/// Reads a table's columns as doubles, with the rows in the order in which training keeps them. A
/// row's place in that order is its position.
class CellReader {
 public:
  CellReader(const Dataset& data, Span<const std::uint32_t> rows) : data_(data), rows_(rows) {
    if (data.table.layout() == Table::Layout::sparse) sparse_ = SparseColumns(data.table, rows);
  }

  std::size_t rows() const { return rows_.size(); }
  const std::vector<Feature>& features() const { return data_.schema.features; }

  /// Fills `cells` from position `first` on. What is no level of a column with levels becomes NaN.
  void read(std::size_t feature, std::size_t first, Span<double> cells) const {
    if (sparse_.starts.empty()) {
      const Column column = data_.table.column(feature);
      visit_dtype(column.dtype, [&](auto zero) {
        const std::uint32_t* row = &rows_[first];
        for (double& cell : cells) cell = static_cast<double>(column.get<decltype(zero)>(*row++));
      });
    } else {
      read_sparse(feature, first, cells);
    }
    const Feature& described = features()[feature];
    if (described.kind == FeatureKind::numeric) return;
    for (double& cell : cells) {
      if (!described.holds(cell)) cell = std::numeric_limits<double>::quiet_NaN();
    }
  }

 private:
  void read_sparse(std::size_t feature, std::size_t first, Span<double> cells) const {
    std::fill(cells.begin(), cells.end(), 0);
    const std::uint32_t* const positions = sparse_.positions.data();
    const std::uint32_t* const end = positions + sparse_.starts[feature + 1];
    const std::uint32_t* at = std::lower_bound(positions + sparse_.starts[feature], end, first);
    for (; at != end && *at - first < cells.size(); ++at) {
      cells[*at - first] = sparse_.values[at - positions];
    }
  }

  const Dataset& data_;
  Span<const std::uint32_t> rows_;
  SparseColumns sparse_;
};

}  // namespace urwald::detail
