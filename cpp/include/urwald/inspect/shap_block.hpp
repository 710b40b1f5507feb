#pragma once

// Runs the SHAP kernel on one tree and a block of rows.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "urwald/data/table.hpp"
#include "urwald/detail/buffer.hpp"
#include "urwald/detail/parallel.hpp"
#include "urwald/detail/simd.hpp"
#include "urwald/inspect/shap_tour.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/predict/cell_keys.hpp"

namespace urwald::detail {

/// What the kernel works on: one tree and a block of rows.
struct ShapBlock {
  static constexpr std::size_t kLaneStep = 8;  ///< The widest vector.
  static constexpr std::size_t kLanes = 64;    ///< At most.
  static constexpr std::size_t kPoints = 8;    ///< Of the quadrature rule, at a time.
  static constexpr std::size_t kLevelSize = 3 * kPoints + (2 * kPoints + 1) * kLanes;

  const ShapTour* tour;
  std::size_t lanes;  ///< One for each row: 1, or a multiple of kLaneStep.
  std::size_t width;
  const double* cells;  ///< By the tour's column, then lane.
  double* values;       ///< By feature, component, lane.
  double* stack;        ///< kLevelSize numbers for each depth.
  const ShapEdge** path;
  const Worker* worker;
};

}  // namespace urwald::detail

#define URWALD_KERNELS "urwald/inspect/shap.simd.hpp"
#include "urwald/detail/each_isa.hpp"

namespace urwald::detail {

/// One thread's scratch space for the kernel.
class ShapScratch {
 public:
  /// Adds a tree's values for the rows from `first` on to `values`, which has the kernel's layout.
  void add(const Forest& forest, const Tree& tree, const ShapTour& tour, const Table& table,
           std::size_t first, std::size_t lanes, double* values, const Worker& worker) {
    const std::size_t rows = std::min(lanes, table.rows() - first);
    cells_.resize(tour.features.size() * lanes);
    for (std::size_t column = 0; column < tour.features.size(); ++column) {
      const std::uint32_t feature = tour.features[column];
      const LevelOrder* order = tree.level_order(feature);
      for (std::size_t lane = 0; lane < rows; ++lane) {
        const double cell = cell_of(forest.schema, table, first + lane, feature);
        cells_[column * lanes + lane] = order != nullptr ? position(*order, cell) : cell;
      }
    }
    double* stack = stack_.reserve((tour.depth + 1) * ShapBlock::kLevelSize);
    path_.resize(tour.depth + 1);
    URWALD_DISPATCH(add_shap_values)
    ({&tour, lanes, forest.width, cells_.data(), values, stack, path_.data(), &worker});
  }

 private:
  static double position(const LevelOrder& order, double level) {
    if (std::isnan(level)) return level;
    const std::int32_t found = order.positions[static_cast<std::size_t>(level)];
    return found == LevelOrder::kUnseen ? std::numeric_limits<double>::quiet_NaN() : found;
  }

  std::vector<double> cells_;
  Buffer<double> stack_;
  std::vector<const ShapEdge*> path_;
};

}  // namespace urwald::detail
