#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "urwald/data/dataset.hpp"
#include "urwald/detail/lists.hpp"
#include "urwald/detail/parallel.hpp"
#include "urwald/detail/span.hpp"

namespace urwald::detail {

/// Reads a table's columns as doubles, with the rows in the order in which training keeps them. A
/// row's place in that order is its position.
class CellReader {
 public:
  struct Cell {
    std::uint32_t position;
    double value;
  };

  CellReader(const Dataset& data, Span<const std::uint32_t> rows) : data_(data), rows_(rows) {
    if (data.table.layout() != Table::Layout::sparse) return;
    const SparseRows& cells = data.table.sparse();
    sparse_.collect(data.table.columns(), [&](const auto& add) {
      for (std::uint32_t position = 0; position < rows.size(); ++position) {
        for (auto i = cells.starts[rows[position]]; i < cells.starts[rows[position] + 1]; ++i) {
          const double value = cleaned(cells.indices[i], cells.values[i]);
          if (value != 0) add(cells.indices[i], Cell{position, value});
        }
      }
    });
  }

  std::size_t rows() const { return rows_.size(); }
  const std::vector<Feature>& features() const { return data_.schema.features; }

  /// Fills `cells` from position `first` on.
  void read(std::size_t feature, std::size_t first, Span<double> cells) const {
    if (!sparse_.starts.empty()) return read_sparse(sparse_[feature], first, cells);
    const Column column = data_.table.column(feature);
    visit_dtype(column.dtype, [&](auto zero) {
      const std::uint32_t* row = &rows_[first];
      for (double& cell : cells) cell = static_cast<double>(column.get<decltype(zero)>(*row++));
    });
    if (features()[feature].kind == FeatureKind::numeric) return;
    for (double& cell : cells) cell = cleaned(feature, cell);
  }

  /// The cells of a feature that are not 0, by position. `scratch` may come to hold them.
  Span<const Cell> nonzero(std::size_t feature, std::vector<Cell>& scratch) const {
    if (!sparse_.starts.empty()) return sparse_[feature];
    std::vector<double> cells(rows());
    read(feature, 0, cells);
    scratch.clear();
    for (std::uint32_t position = 0; position < cells.size(); ++position) {
      if (cells[position] != 0) scratch.push_back({position, cells[position]});
    }
    return scratch;
  }

  /// Whether at most `most` cells are not 0. A full table is soon found out.
  bool has_nonzeros_at_most(std::size_t most, const Execution& execution) const {
    if (!sparse_.starts.empty()) return sparse_.items.size() <= most;
    constexpr std::size_t kRows = 64;
    std::atomic<std::size_t> found{0};
    parallel_for((rows() + kRows - 1) / kRows, execution, [&](std::size_t block, const Worker&) {
      if (found > most) return;
      double room[kRows];
      const Span<double> cells(room, std::min(kRows, rows() - block * kRows));
      std::size_t count = 0;
      for (std::size_t feature = 0; feature < features().size(); ++feature) {
        read(feature, block * kRows, cells);
        for (const double cell : cells) count += static_cast<std::size_t>(cell != 0);
      }
      found += count;
    });
    return found <= most;
  }

 private:
  /// What is no level of a column with levels becomes NaN.
  double cleaned(std::size_t feature, double cell) const {
    return features()[feature].holds(cell) ? cell : std::numeric_limits<double>::quiet_NaN();
  }

  static void read_sparse(Span<const Cell> column, std::size_t first, Span<double> cells) {
    std::fill(cells.begin(), cells.end(), 0);
    const Cell* at = std::partition_point(column.begin(), column.end(),
                                          [&](const Cell& cell) { return cell.position < first; });
    for (; at != column.end() && at->position - first < cells.size(); ++at) {
      cells[at->position - first] = at->value;
    }
  }

  const Dataset& data_;
  Span<const std::uint32_t> rows_;
  Lists<Cell> sparse_;  ///< By feature.
};

}  // namespace urwald::detail
