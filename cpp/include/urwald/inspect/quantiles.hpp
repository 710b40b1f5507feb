#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "urwald/inspect/leaf_distributions.hpp"
#include "urwald/inspect/neighbors.hpp"

namespace urwald {
namespace detail {

/// One output of the training target, as it lies in the leaves.
struct IndexedTarget {
  std::vector<double> values;  ///< By rank: distinct and ascending.
  std::vector<LeafDistributions> trees;
};

/// By output.
inline std::vector<IndexedTarget> index_target(const Forest& forest, const Dataset& data,
                                               const Execution& execution) {
  struct Ranked {
    std::uint32_t row;
    std::uint32_t rank;
  };
  const std::size_t rows = data.table.rows();
  std::vector<IndexedTarget> targets(forest.schema.outputs.size());
  std::vector<std::vector<Ranked>> orders(targets.size());
  parallel_for(targets.size(), execution, [&](std::size_t output, const Worker&) {
    std::vector<std::pair<double, std::uint32_t>> sorted(rows);
    for (std::uint32_t row = 0; row < rows; ++row) {
      sorted[row] = {data.values[row * targets.size() + output], row};
    }
    std::sort(sorted.begin(), sorted.end());
    std::vector<double>& values = targets[output].values;
    for (const auto& [value, row] : sorted) {
      if (values.empty() || values.back() != value) values.push_back(value);
      orders[output].push_back({row, static_cast<std::uint32_t>(values.size() - 1)});
    }
    targets[output].trees.resize(forest.trees.size());
  });

  struct Scratch {
    Bag bag;
    std::vector<Ranked> drawn;
    Lists<Entry> nodes;
  };
  PerThread<Scratch> scratch(execution);
  const Bagger bagger(forest.sampling);
  std::vector<std::vector<NodeId>> by_tree = leaves_by_tree(forest, data.table, execution);
  parallel_for(forest.trees.size(), execution, [&](std::size_t tree, const Worker& worker) {
    Scratch& own = scratch.get(worker);
    bagger.draw(forest.trees[tree]->seed(), own.bag);
    const std::vector<NodeId> leaves = std::exchange(by_tree[tree], {});
    own.drawn.resize(rows);
    for (std::size_t output = 0; output < targets.size(); ++output) {
      worker.poll();
      std::size_t size = 0;
      for (const Ranked ranked : orders[output]) {
        own.drawn[size] = ranked;
        size += own.bag.draws[ranked.row] > 0 ? 1 : 0;
      }
      own.nodes.collect(forest.trees[tree]->size(), [&](const auto& add) {
        for (const auto [row, rank] : Span<const Ranked>(own.drawn.data(), size)) {
          add(leaves[row], Entry{rank, own.bag.weight(row)});
        }
      });
      targets[output].trees[tree] = LeafDistributions(own.nodes);
    }
  });
  return targets;
}

}  // namespace detail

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
    std::vector<double> result(table.rows() * outputs() * levels.size(), kNaN);
    for (std::size_t output = 0; output < outputs(); ++output) {
      for_each_row(table, output, levels, {}, execution,
                   [&](std::size_t row, const auto& quantile) {
                     for (std::size_t i = 0; i < levels.size(); ++i) {
                       result[(row * outputs() + output) * levels.size() + i] = quantile(i);
                     }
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
      for_each_row(data.table, output, central(coverage), query, execution,
                   [&](std::size_t row, const auto& quantile) {
                     const double y = data.values[row * outputs() + output];
                     excess[row] = std::max(quantile(0) - y, y - quantile(1));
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
    std::vector<double> ends = quantiles(table, central(coverage), execution);
    for (std::size_t i = 0; i < ends.size(); i += 2) {
      const double middle = ends[i] / 2 + ends[i + 1] / 2;
      ends[i] = std::min(ends[i] - margins[i / 2 % outputs()], middle);
      ends[i + 1] = std::max(ends[i + 1] + margins[i / 2 % outputs()], middle);
    }
    return ends;
  }

 private:
  static constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

  static std::vector<double> central(double coverage) {
    return {(1 - coverage) / 2, (1 + coverage) / 2};
  }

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
    double total = 0;
    for (const detail::Entry& row : rows) total += row.amount;
    double wanted = coverage * (count + 1) / count * total * (1 - 1e-12);
    auto row = rows.begin();
    while (row + 1 != rows.end() && (wanted -= row->amount) > 0) ++row;
    return scores[row->slot];
  }

  /// Calls `visit(row, quantile)` for each row that a tree has a say about, where `quantile(i)` is
  /// the one at `levels[i]`.
  template <class Visit>
  void for_each_row(const Table& table, std::size_t output, Span<const double> levels,
                    const detail::MateQuery& query, const Execution& execution,
                    const Visit& visit) const {
    const detail::IndexedTarget& target = targets_[output];
    detail::PerThread<detail::Mixture> mixtures(execution);
    for_each_mates(
        neighbors_.forest(), target.trees, table, query, execution,
        [&](std::size_t row, const auto& mates, const detail::Worker& worker) {
          if (mates.total == 0) return;
          detail::Mixture& mixture = mixtures.get(worker, target.values.size(), levels.size());
          mixture.load(mates);
          visit(row, [&](std::size_t i) { return target.values[mixture.quantile(levels[i])]; });
        });
  }

  Neighbors neighbors_;
  std::vector<detail::IndexedTarget> targets_;
};

}  // namespace urwald
