#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

#include "urwald/data/dataset.hpp"
#include "urwald/data/tiles.hpp"
#include "urwald/detail/buffer.hpp"
#include "urwald/detail/lanes.hpp"
#include "urwald/detail/lists.hpp"
#include "urwald/detail/parallel.hpp"
#include "urwald/detail/span.hpp"

#define URWALD_KERNELS "urwald/data/cell_reader.simd.hpp"
#include "urwald/detail/each_isa.hpp"

namespace urwald::detail {

/// Reads a table's columns as doubles, with the rows in the order in which training keeps them. A
/// row's place in that order is its position. What is no level of a column with levels is NaN.
class CellReader {
 public:
  struct Cell {
    std::uint32_t position;
    double value;
  };

  CellReader(const Dataset& data, Span<const std::uint32_t> rows) : data_(data), rows_(rows) {
    const Table& table = data.table;
    if (table.layout() == Table::Layout::matrix) {
      const auto size = [](auto zero) { return std::ptrdiff_t{sizeof zero}; };
      row_major_ = table.column_stride() == visit_dtype(table.column(0).dtype, size);
    }
    if (table.layout() != Table::Layout::sparse) return;
    const SparseRows& cells = table.sparse();
    sparse_.collect(table.columns(), [&](const auto& add) {
      for (std::uint32_t position = 0; position < rows.size(); ++position) {
        for (auto i = cells.starts[rows[position]]; i < cells.starts[rows[position] + 1]; ++i) {
          const double value = cells.values[i];
          if (value != 0) add(cells.indices[i], Cell{position, value});
        }
      }
    });
  }

  std::size_t rows() const { return rows_.size(); }
  const std::vector<Feature>& features() const { return data_.schema.features; }
  Tile all() const { return {{0, rows()}, {0, features().size()}}; }

  /// Calls `visit(feature, cells)` for each column of a tile that is `wanted(feature)`. The cells
  /// lie in `room`, and copies of one of them fill the last vector.
  template <class Wanted, class Visit>
  void read(const Tile& tile, Buffer<double>& room, const Wanted& wanted,
            const Visit& visit) const {
    const Span<const std::uint32_t> rows(&rows_[tile.rows.first], tile.rows.count);
    // Room for a vector of copies; an odd number of lines, so that columns share no cache set.
    const std::size_t stride = (rows.size() / kMostLanes + 2) * kMostLanes | kMostLanes;
    for (std::size_t first = tile.columns.first; first < tile.columns.end();) {
      const std::size_t count = std::min(kTileColumns, tile.columns.end() - first);
      std::size_t needed = 0;
      for (std::size_t k = 0; k < count; ++k) needed += wanted(first + k) ? 1 : 0;
      const bool together = row_major_ && count == kTileColumns && needed > 2;
      double* const cells = room.reserve(stride * (together ? count : 1));
      if (together) read_together(first, rows, cells, stride);
      for (std::size_t k = 0; k < count; ++k, ++first) {
        if (!wanted(first)) continue;
        const Span<double> own(cells + (together ? k * stride : 0), rows.size());
        if (!together) read_alone(first, tile.rows.first, own);
        clean(features()[first], own);
        std::fill_n(own.end(), kMostLanes, own[0]);
        visit(first, own);
      }
    }
  }

  /// Calls `visit(feature, cells)` with the cells of each of `columns` that are not 0, by position.
  template <class Visit>
  void read_nonzero(Extent columns, Buffer<double>& room, const Visit& visit) const {
    std::vector<Cell> found;
    for (std::size_t j = columns.first; is_sparse() && j < columns.end(); ++j) {
      found.assign(sparse_[j].begin(), sparse_[j].end());
      for (Cell& cell : found) clean(features()[j], {&cell.value, 1});
      visit(j, found);
    }
    if (is_sparse()) return;
    read({{0, rows()}, columns}, room, kAll, [&](std::size_t j, Span<const double> cells) {
      found.clear();
      for (std::uint32_t position = 0; position < cells.size(); ++position) {
        if (cells[position] != 0) found.push_back({position, cells[position]});
      }
      visit(j, found);
    });
  }

  /// Whether at most `most` cells are not 0. A full table is soon found out.
  bool has_nonzeros_at_most(std::size_t most, const Execution& execution) const {
    if (is_sparse()) return sparse_.items.size() <= most;
    std::atomic<std::size_t> found{0};
    std::vector<Buffer<double>> rooms(thread_count(execution));
    const auto count_nonzero = URWALD_DISPATCH(count_nonzero);
    for_tiles(all(), {128, 1024}, execution, [&](const Tile& tile, const Worker& worker) {
      if (found > most) return;
      std::size_t count = 0;
      read(tile, rooms[worker.index()], kAll, [&](std::size_t, Span<const double> cells) {
        count += count_nonzero(cells.data(), cells.size());
      });
      found += count;
    });
    return found <= most;
  }

 private:
  static constexpr std::size_t kMostLanes = 8;
  static constexpr auto kAll = [](std::size_t /*feature*/) { return true; };

  bool is_sparse() const { return !sparse_.starts.empty(); }

  static void clean(const Feature& feature, Span<double> cells) {
    if (feature.kind == FeatureKind::numeric) return;
    for (double& cell : cells) {
      cell = feature.holds(cell) ? cell : std::numeric_limits<double>::quiet_NaN();
    }
  }

  void read_together(std::size_t first, Span<const std::uint32_t> rows, double* to,
                     std::size_t stride) const {
    const Column column = data_.table.column(first);
    visit_dtype(column.dtype, [&](auto zero) {
      URWALD_DISPATCH(read_tile<decltype(zero)>)(column, rows, to, stride);
    });
  }

  void read_alone(std::size_t feature, std::size_t first, Span<double> cells) const {
    if (is_sparse()) return spread(sparse_[feature], first, cells);
    const Column column = data_.table.column(feature);
    visit_dtype(column.dtype, [=, row = &rows_[first]](auto zero) {
      for (std::size_t i = 0; i < cells.size(); ++i) {
        cells[i] = static_cast<double>(column.get<decltype(zero)>(row[i]));
      }
    });
  }

  static void spread(Span<const Cell> column, std::size_t first, Span<double> cells) {
    std::fill(cells.begin(), cells.end(), 0.0);
    const Cell* at = std::partition_point(column.begin(), column.end(),
                                          [&](const Cell& cell) { return cell.position < first; });
    for (; at != column.end() && at->position - first < cells.size(); ++at) {
      cells[at->position - first] = at->value;
    }
  }

  const Dataset& data_;
  Span<const std::uint32_t> rows_;
  bool row_major_ = false;
  Lists<Cell> sparse_;  ///< By feature.
};

}  // namespace urwald::detail
