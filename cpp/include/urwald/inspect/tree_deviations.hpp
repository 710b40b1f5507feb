#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/detail/parallel.hpp"
#include "urwald/detail/scratch.hpp"
#include "urwald/inspect/matrix_product.hpp"
#include "urwald/inspect/tree_sum.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/predict/leaf_finder.hpp"

namespace urwald::detail {

/// For some rows, each tree's weight times its answer's distance from the forest's. A column is one
/// component of one row's answer. It holds whole numbers that add up to 0.
class TreeDeviations {
 public:
  TiledMatrix terms;            ///< Trees x columns.
  std::vector<double> units;    ///< By column, what 1 stands for.
  std::vector<double> squares;  ///< By column, their sum; 0 if all trees agree.
  std::vector<double> fourths;  ///< The same for their fourth powers.

  TreeDeviations(const Forest& forest, const TreeSum& sum, const Table& table, std::size_t first,
                 std::size_t count, const Execution& execution)
      : terms(forest.trees.size(), count * forest.width),
        units(count * forest.width),
        squares(units.size()),
        fourths(units.size()),
        trees_(forest.trees.size()) {
    const std::size_t step = std::min(block_rows(table), pieces(count, thread_count(execution)));
    PerThread<LeafFinder> finders(execution);
    parallel_for(pieces(count, step), execution, [&](std::size_t i, const Worker& worker) {
      LeafFinder& finder = finders.get(worker, forest.schema, table);
      std::vector<NodeId> leaves(std::min(step, count - i * step));
      finder.load(first + i * step, leaves.size());
      const std::size_t column = i * step * forest.width;
      for (std::size_t tree = 0; tree < trees_; ++tree) {
        worker.poll();
        finder.find(*forest.trees[tree], leaves.data());
        double* out = terms[tree] + column;
        for (const NodeId leaf : leaves) {
          sum.for_each_value(tree, leaf, [&](std::uint32_t k, double value) { out[k] = value; });
          out += forest.width;
        }
      }
      centre(sum, column, leaves.size() * forest.width);
      round(column, leaves.size() * forest.width);
    });
  }

 private:
  /// Of the largest deviation. The rounding is far below the noise of a finite forest, and the sums
  /// that follow stay below 2^53.
  static constexpr double kResolution = 0x1p-16;

  /// Measuring from the first tree leaves exact zeros where all agree.
  void centre(const TreeSum& sum, std::size_t first, std::size_t count) {
    const std::vector<double> origins(terms[0] + first, terms[0] + first + count);
    std::vector<double> means(count);
    for (std::size_t tree = 0; tree < trees_; ++tree) {
      double* row = terms[tree] + first;
      for (std::size_t j = 0; j < count; ++j) means[j] += sum.weight(tree) * (row[j] -= origins[j]);
    }
    for (std::size_t tree = 0; tree < trees_; ++tree) {
      double* row = terms[tree] + first;
      for (std::size_t j = 0; j < count; ++j) {
        row[j] = sum.weight(tree) * (row[j] - means[j]);
        units[first + j] = std::max(units[first + j], std::abs(row[j]) * kResolution);
      }
    }
  }

  /// Each term takes on the rounding error of the one before, which keeps the sum at 0.
  void round(std::size_t first, std::size_t count) {
    constexpr double kNoFraction = 0x1.8p52;
    std::vector<double> errors(count);
    for (std::size_t tree = 0; tree < trees_; ++tree) {
      double* row = terms[tree] + first;
      for (std::size_t j = 0; j < count; ++j) {
        const double due = errors[j] + row[j] / (units[first + j] > 0 ? units[first + j] : 1);
        row[j] = due + kNoFraction - kNoFraction;
        errors[j] = due - row[j];
        squares[first + j] += row[j] * row[j];
        fourths[first + j] += (row[j] * row[j]) * (row[j] * row[j]);
      }
    }
  }

  std::size_t trees_;
};

}  // namespace urwald::detail
