#pragma once

// Passes over a table, in rectangles that fit in a cache.

#include <algorithm>
#include <cstddef>

#include "urwald/detail/parallel.hpp"

namespace urwald::detail {

/// So many adjacent columns of a row-major matrix are read at once.
inline constexpr std::size_t kTileColumns = 8;

/// Consecutive rows or columns.
struct Extent {
  std::size_t first = 0;
  std::size_t count = 0;

  std::size_t end() const { return first + count; }
  std::size_t parts(std::size_t size) const { return pieces(count, size); }
  Extent part(std::size_t i, std::size_t size) const {
    return {first + i * size, std::min(size, count - i * size)};
  }
};

struct Tile {
  Extent rows;
  Extent columns;
};

struct TileShape {
  std::size_t rows;
  std::size_t columns;
};

/// Tiles of whole columns: adjacent ones, unless that would take much memory.
inline TileShape whole_columns(std::size_t rows) {
  constexpr std::size_t kCells = std::size_t{1} << 13;
  constexpr std::size_t kMostRows = std::size_t{1} << 16;
  return {rows, rows > kMostRows ? 1 : (1 + kCells / kTileColumns / rows) * kTileColumns};
}

/// Runs `task(tile, worker)` on the parts of `whole`, which have at most this shape.
template <class Task>
void for_tiles(const Tile& whole, TileShape shape, Execution execution, const Task& task) {
  constexpr std::size_t kCellsWorthWakingThreads = std::size_t{1} << 15;
  if (whole.rows.count * whole.columns.count < kCellsWorthWakingThreads) execution.threads = 1;
  const std::size_t across = whole.columns.parts(shape.columns);
  parallel_for(whole.rows.parts(shape.rows) * across, execution, [&](auto i, const Worker& worker) {
    task({whole.rows.part(i / across, shape.rows), whole.columns.part(i % across, shape.columns)},
         worker);
  });
}

}  // namespace urwald::detail
