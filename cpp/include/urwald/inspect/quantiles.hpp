#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "urwald/inspect/neighbors.hpp"

namespace urwald {
namespace detail {

/// A distribution, given as weights on ascending slots, which it turns into running sums.
class Distribution {
 public:
  explicit Distribution(Span<Entry> weights) : sums_(weights) {
    double sum = 0;
    for (Entry& entry : sums_) entry.amount = sum += entry.amount;
  }

  /// The first slot at which the share `level` of the weight is reached, up to rounding.
  std::uint32_t quantile(double level) const {
    const Entry* last = sums_.end() - 1;
    if (level >= 1) return last->slot;
    const double wanted = level * last->amount * (1 - 1e-12);
    const auto is_short = [wanted](const Entry& entry) { return entry.amount < wanted; };
    return std::partition_point<const Entry*>(sums_.begin(), last, is_short)->slot;
  }

 private:
  Span<Entry> sums_;
};

/// One output of the training target as ranks, so that a tally by rank comes out sorted.
struct RankedTarget {
  std::vector<double> values;        ///< Distinct and ascending.
  std::vector<std::uint32_t> ranks;  ///< By row.

  RankedTarget() = default;

  RankedTarget(const Dataset& data, std::size_t output) : ranks(data.table.rows()) {
    std::vector<std::pair<double, std::uint32_t>> sorted(ranks.size());
    for (std::uint32_t row = 0; row < ranks.size(); ++row) {
      sorted[row] = {data.values[row * data.schema.outputs.size() + output], row};
    }
    std::sort(sorted.begin(), sorted.end());
    for (const auto& [value, row] : sorted) {
      if (values.empty() || values.back() != value) values.push_back(value);
      ranks[row] = static_cast<std::uint32_t>(values.size() - 1);
    }
  }
};

}  // namespace detail

/// Meinshausen's quantile regression: the training targets under a row's neighbour weights are
/// its conditional distribution. Threads may share one.
class QuantileForest {
 public:
  /// `neighbors` must have the target of a regression forest.
  explicit QuantileForest(Neighbors neighbors, const Execution& execution = {})
      : neighbors_(std::move(neighbors)), targets_(neighbors_.forest().schema.outputs.size()) {
    detail::require(neighbors_.forest().schema.task == Task::regression,
                    "quantiles need a regression forest");
    detail::require(!neighbors_.training().values.empty(), "quantiles need the training target");
    detail::parallel_for(outputs(), execution, [&](std::size_t output, const detail::Worker&) {
      targets_[output] = detail::RankedTarget(neighbors_.training(), output);
    });
    neighbors_.index(Closeness::weight, execution);
  }

  std::size_t outputs() const { return targets_.size(); }

  /// Rows x outputs x levels: the least target at which the weight reaches each level.
  std::vector<double> quantiles(const Table& table, Span<const double> levels,
                                const Execution& execution = {}) const {
    for (const double level : levels) {
      detail::require(0 <= level && level <= 1, "quantiles must be from 0 to 1, not ", level);
    }
    std::vector<double> result(table.rows() * outputs() * levels.size(), kNaN);
    for (std::size_t output = 0; output < outputs(); ++output) {
      for_each_row(table, output, {}, execution, [&](std::size_t row, const auto& quantile) {
        std::transform(levels.begin(), levels.end(),
                       result.data() + (row * outputs() + output) * levels.size(), quantile);
      });
    }
    return result;
  }

  /// By output, how far both ends of the central interval must move outwards for it to hold the
  /// share `coverage` of the training rows, each judged by the trees that left it out. This is
  /// conformalised quantile regression; the margin is negative if the interval is too wide.
  std::vector<double> margins(double coverage, const Execution& execution = {}) const {
    constexpr double kRowsOutside = 2000;  // Enough to fix their share to about 2% of itself.
    check_coverage(coverage);
    const Dataset& data = neighbors_.training();
    const std::vector<double>& weights = neighbors_.forest().sampling.sample_weights;
    detail::MateQuery query;
    query.counts = std::cref(neighbors_.left_out(execution));
    if (weights.empty()) {  // An odd step, as rows often come in pairs.
      const double share = std::min(coverage, 1 - coverage);
      query.step = static_cast<std::size_t>(static_cast<double>(neighbors_.rows()) * share /
                                            kRowsOutside / 2) |
                   1;
    }
    std::vector<double> result(outputs());
    for (std::size_t output = 0; output < outputs(); ++output) {
      std::vector<double> excess(neighbors_.rows(), kNaN);
      for_each_row(
          data.table, output, query, execution, [&](std::size_t row, const auto& quantile) {
            const double y = data.values[row * outputs() + output];
            excess[row] =
                std::max(quantile((1 - coverage) / 2) - y, y - quantile((1 + coverage) / 2));
          });
      result[output] = covering(excess, weights, coverage);
    }
    return result;
  }

  /// Rows x outputs x 2: the central interval, moved outwards by `margins(coverage)`.
  std::vector<double> intervals(const Table& table, double coverage, Span<const double> margins,
                                const Execution& execution = {}) const {
    check_coverage(coverage);
    detail::require(margins.size() == outputs(), "there must be one margin for each output");
    const std::array levels{(1 - coverage) / 2, (1 + coverage) / 2};
    std::vector<double> ends = quantiles(table, levels, execution);
    for (std::size_t i = 0; i < ends.size(); i += 2) {
      const double middle = ends[i] / 2 + ends[i + 1] / 2;
      ends[i] = std::min(ends[i] - margins[i / 2 % outputs()], middle);
      ends[i + 1] = std::max(ends[i + 1] + margins[i / 2 % outputs()], middle);
    }
    return ends;
  }

 private:
  static constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

  static void check_coverage(double coverage) {
    detail::require(0 < coverage && coverage < 1, "coverage must be between 0 and 1, not ",
                    coverage);
  }

  /// The conformal quantile of the scores that are not NaN, where a new row has the mean weight.
  static double covering(const std::vector<double>& scores, const std::vector<double>& weights,
                         double coverage) {
    std::vector<detail::Entry> rows;
    for (std::uint32_t row = 0; row < scores.size(); ++row) {
      if (!std::isnan(scores[row])) rows.push_back({row, weights.empty() ? 1 : weights[row]});
    }
    const auto count = static_cast<double>(rows.size());
    detail::require(coverage * (count + 1) <= count * (1 + 1e-12), "a coverage of ", coverage,
                    " needs at least ", std::ceil(coverage / (1 - coverage) - 1e-9),
                    " training rows that are out of some bag, and there are ", rows.size());
    std::stable_sort(rows.begin(), rows.end(),
                     [&](const auto& a, const auto& b) { return scores[a.slot] < scores[b.slot]; });
    return scores[detail::Distribution(rows).quantile(coverage * (count + 1) / count)];
  }

  /// Calls `visit(row, quantile)` for each row that a tree has a say about.
  template <class Visit>
  void for_each_row(const Table& table, std::size_t output, detail::MateQuery query,
                    const Execution& execution, const Visit& visit) const {
    const detail::RankedTarget& target = targets_[output];
    query.slots = target.values.size();
    query.slot_of = target.ranks;
    query.shares = true;
    detail::for_each_tally(
        neighbors_.forest(), neighbors_.index(Closeness::weight, execution), table, query,
        execution, [&](std::size_t row, Span<detail::Entry> weights) {
          if (weights.empty()) return;
          const detail::Distribution ranks(weights);
          visit(row, [&](double level) { return target.values[ranks.quantile(level)]; });
        });
  }

  Neighbors neighbors_;
  std::vector<detail::RankedTarget> targets_;
};

}  // namespace urwald
