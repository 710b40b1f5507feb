#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "urwald/inspect/calibration.hpp"
#include "urwald/inspect/indexed_target.hpp"
#include "urwald/inspect/leaf_mixture.hpp"
#include "urwald/inspect/neighbors.hpp"

namespace urwald {

/// Meinshausen's quantile regression: the training targets under a row's neighbour weights are
/// its conditional distribution. Threads may share one.
class QuantileForest {
 public:
  /// `neighbors` must have the target of a regression forest.
  explicit QuantileForest(Neighbors neighbors, const Execution& execution = {})
      : neighbors_(std::move(neighbors)) {
    detail::require(neighbors_.forest().schema.task == Task::regression,
                    "quantiles need a regression forest");
    detail::require(!neighbors_.training().values.empty(), "quantiles need the training target");
    targets_ = detail::index_target(neighbors_.forest(), neighbors_.training(), execution);
  }

  std::size_t outputs() const { return targets_.size(); }

  /// Rows x outputs x levels: the least target at which the weight reaches each level.
  std::vector<double> quantiles(const Table& table, Span<const double> levels,
                                const Execution& execution = {}) const {
    for (const double level : levels) {
      detail::require(0 <= level && level <= 1, "quantiles must be from 0 to 1, not ", level);
    }
    std::vector<double> result(table.rows() * outputs() * levels.size());
    for (std::size_t output = 0; output < outputs(); ++output) {
      write_quantiles(table, output, levels, result, execution);
    }
    return result;
  }

  /// By output, the width of the intervals that hold the share `coverage` of new rows, as judged
  /// from the training rows by the trees that left them out.
  std::vector<IntervalWidth> calibrate(double coverage, const Execution& execution = {}) const {
    constexpr double kRowsOutside = 2000;  // Enough to fix their share to about 2% of itself.
    detail::require(0 < coverage && coverage < 1, "coverage must be between 0 and 1, not ",
                    coverage);
    const Forest& forest = neighbors_.forest();
    const Dataset& data = neighbors_.training();
    const std::vector<double>& weights = forest.sampling.sample_weights;
    detail::MateQuery query{1, std::cref(neighbors_.left_out(execution))};
    if (weights.empty()) {  // An odd step, as rows often come in pairs.
      const double outside =
          static_cast<double>(neighbors_.rows()) * std::min(coverage, 1 - coverage);
      query.step = static_cast<std::size_t>(outside / kRowsOutside / 2) | 1;
    }
    std::vector<IntervalWidth> widths;
    for (std::size_t output = 0; output < outputs(); ++output) {
      const detail::IndexedTarget& target = targets_[output];
      std::vector<detail::Misses> rows(neighbors_.rows());
      const auto judge = [&](std::size_t row, const auto& mates, const detail::Worker&) {
        const double y = data.values[row * outputs() + output];
        rows[row] = {
            detail::Miss(mates.leaves, target.values, y),
            detail::Miss({mates.leaves.data(), mates.leaves.size() / 2}, target.values, y)};
      };
      for_each_mates(forest, target.trees, data.table, query, execution, judge);
      widths.push_back(covering_width(rows, weights, forest.trees.size(), coverage, execution));
    }
    return widths;
  }

  /// Rows x outputs x 2: the lower and upper ends, for the widths that calibrate() gave.
  std::vector<double> intervals(const Table& table, Span<const IntervalWidth> widths,
                                const Execution& execution = {}) const {
    detail::require(widths.size() == outputs(), "there must be one width for each output");
    std::vector<double> ends(table.rows() * outputs() * 2);
    for (std::size_t output = 0; output < outputs(); ++output) {
      const auto [level, margin] = widths[output];
      detail::require(0 <= level && level <= 1, "a level must be from 0 to 1, not ", level);
      write_quantiles(table, output, std::array{(1 - level) / 2, (1 + level) / 2}, ends, execution);
      for (std::size_t i = 2 * output; i < ends.size(); i += 2 * outputs()) {
        ends[i] -= margin;
        ends[i + 1] += margin;
      }
    }
    return ends;
  }

 private:
  /// Fills one output's part of `result`, which is rows x outputs x levels.
  void write_quantiles(const Table& table, std::size_t output, Span<const double> levels,
                       Span<double> result, const Execution& execution) const {
    const detail::IndexedTarget& target = targets_[output];
    detail::PerThread<detail::Mixture> mixtures(execution);
    const auto write = [&](std::size_t row, const auto& mates, const detail::Worker& worker) {
      detail::Mixture& mixture =
          mixtures.get(worker, target.values.size(), target.trees.size(), levels);
      double* out = result.data() + (row * outputs() + output) * levels.size();
      for (const std::uint32_t rank : mixture.quantiles(mates)) *out++ = target.values[rank];
    };
    // Sorting the rows pays only if it spares them many cache lines of each leaf.
    const detail::LeafDistributions& tree = target.trees.front();
    const detail::MateQuery query{1, {}, tree.items.size() > 16 * tree.starts.size()};
    for_each_mates(neighbors_.forest(), target.trees, table, query, execution, write);
  }

  Neighbors neighbors_;
  std::vector<detail::IndexedTarget> targets_;
};

}  // namespace urwald
