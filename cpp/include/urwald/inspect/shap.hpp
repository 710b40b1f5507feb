#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "urwald/data/table.hpp"
#include "urwald/detail/parallel.hpp"
#include "urwald/detail/portion.hpp"
#include "urwald/detail/simd.hpp"
#include "urwald/inspect/shap_tour.hpp"
#include "urwald/inspect/tree_sum.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/predict/leaf_finder.hpp"

namespace urwald::detail {

/// What the kernel works on: one tree and a block of rows, a row to a lane.
struct ShapBlock {
  static constexpr std::size_t kLaneStep = 8;  ///< The widest vector.
  static constexpr std::size_t kLanes = 64;    ///< At most.
  static constexpr std::size_t kPoints = 8;    ///< Of the quadrature rule, at a time.
  static constexpr std::size_t kLevelSize = 3 * kPoints + (2 * kPoints + 1) * kLanes;

  const ShapTour* tour;
  std::size_t lanes;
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

namespace urwald {

struct ShapValues {
  std::vector<double> values;  ///< rows x features x Forest::width.
  std::vector<double> base;    ///< The answer when no feature is known; Forest::width numbers.
};

namespace detail {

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
    const std::size_t lines = (tour.depth + 1) * ShapBlock::kLevelSize / ShapBlock::kLaneStep;
    stack_.resize(std::max(stack_.size(), lines));
    path_.resize(tour.depth + 1);
    URWALD_DISPATCH(add_shap_values)
    ({&tour, lanes, forest.width, cells_.data(), values, reinterpret_cast<double*>(stack_.data()),
      path_.data(), &worker});
  }

 private:
  struct alignas(64) CacheLine {
    double numbers[ShapBlock::kLaneStep];
  };

  static double position(const LevelOrder& order, double level) {
    if (std::isnan(level)) return level;
    const std::int32_t found = order.positions[static_cast<std::size_t>(level)];
    return found == LevelOrder::kUnseen ? std::numeric_limits<double>::quiet_NaN() : found;
  }

  std::vector<double> cells_;
  std::vector<CacheLine> stack_;
  std::vector<const ShapEdge*> path_;
};

/// Rewrites each block of `size` x `lanes` numbers as `lanes` x `size`.
inline void transpose_blocks(std::vector<double>& values, std::size_t size, std::size_t lanes,
                             const Execution& execution) {
  parallel_for(values.size() / (size * lanes), execution, [&](std::size_t block, const Worker&) {
    double* out = values.data() + block * size * lanes;
    const std::vector<double> in(out, out + size * lanes);
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t lane = 0; lane < lanes; ++lane) out[lane * size + i] = in[i * lanes + lane];
    }
  });
}

}  // namespace detail

/// Exact path-dependent SHAP values of predict or predict_proba: a row's values and the base add up
/// to its answer. An unknown feature sends a row both ways, in proportion to the training weight.
inline ShapValues shap_values(const Forest& forest, const Table& table,
                              const Execution& execution = {}) {
  using namespace detail;
  check_table(forest, table);
  const TreeSum sum(forest, "SHAP values");
  const std::size_t threads = thread_count(execution);
  const std::size_t steps = table.rows() / (threads * ShapBlock::kLaneStep);
  const std::size_t lanes = std::clamp(steps * ShapBlock::kLaneStep,  //
                                       ShapBlock::kLaneStep, ShapBlock::kLanes);
  const std::size_t blocks = pieces(table.rows(), lanes);
  const std::size_t row_size = table.columns() * forest.width;
  ShapValues result{std::vector<double>(blocks * lanes * row_size),
                    std::vector<double>(forest.width)};

  // Two probabilities add up to 1, so the values of one are those of the other with a minus.
  const bool classifies = forest.schema.task == Task::classification;
  const bool mirrored = classifies && forest.estimates_target && forest.width == 2 &&
                        forest.schema.outputs.size() == 1;

  // A few trees at a time are laid out, and each block takes them in order, so that the sums do
  // not depend on the threads.
  std::vector<ShapScratch> scratch(threads);
  std::vector<ShapTour> tours(2 * threads, ShapTour(table.columns(), forest.width));
  const auto add_trees = [&](std::size_t first, std::size_t count, const Execution& part) {
    parallel_for(count, unmeasured(part), [&](std::size_t i, const Worker&) {
      const auto answer = [&](NodeId leaf, const auto& visit) {
        sum.for_each_value(first + i, leaf, [&](std::uint32_t k, double value) {
          if (!mirrored || k == 1) visit(k, sum.weight(first + i) * value);
        });
      };
      tours[i].load(*forest.trees[first + i], answer, !classifies);
    });
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t k = 0; k < forest.width; ++k) result.base[k] += tours[i].components[k].mean;
    }
    parallel_for(blocks, part, [&](std::size_t block, const Worker& worker) {
      for (std::size_t i = 0; i < count; ++i) {
        scratch[worker.index()].add(forest, *forest.trees[first + i], tours[i], table,
                                    block * lanes, lanes,
                                    result.values.data() + block * lanes * row_size, worker);
      }
    });
  };
  for_each_portion(forest.trees.size(), tours.size(), execution, add_trees);

  transpose_blocks(result.values, row_size, lanes, execution);
  result.values.resize(table.rows() * row_size);
  if (!mirrored) return result;
  result.base[0] = 1 - result.base[1];
  for (std::size_t i = 0; i < result.values.size(); i += 2)
    result.values[i] -= result.values[i + 1];
  return result;
}

}  // namespace urwald
