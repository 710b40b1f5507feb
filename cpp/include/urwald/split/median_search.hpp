#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "urwald/split/general_problem.hpp"
#include "urwald/split/median_losses.hpp"
#include "urwald/split/rank_groups.hpp"

namespace urwald::detail {

/// Absolute error, with medians in the leaves: O(n log n) for a node.
class MedianSearch final : public Search {
 public:
  explicit MedianSearch(const SplitProblem& problem)
      : problem_(problem), outputs_(problem.outputs()) {}

  NodeSummary open(const NodeRows& rows) override {
    rows_ = rows;
    weights_.resize(rows.count);
    for (std::size_t i = 0; i < rows.count; ++i) weights_[i] = rows.weight(i);
    weight_ = std::accumulate(weights_.begin(), weights_.end(), 0.);
    loss_ = 0;
    for (std::size_t output = 0; output < outputs_.size(); ++output) sort_targets(output);
    return {weight_, loss_ == 0, 10 * loss_ / static_cast<double>(outputs_.size())};
  }

  void scan(Span<const RankColumn> columns, const LeafLimits& limits, BestCut& best,
            const Worker& worker) override {
    for (const RankColumn& column : columns) {
      const std::size_t present = sort_rows(column);
      offer_cuts(column, false, limits, best);
      if (column.has_missing) {
        std::rotate(order_.data(), order_.data() + present, order_.data() + order_.size());
        offer_cuts(column, true, limits, best);
      }
      if (rows_.count > kRowsBetweenPolls) worker.poll();
    }
  }

  void write_leaf(TreeDraft& tree) override {
    for (const SortedTargets& output : outputs_) {
      tree.values.push_back(std::min(std::max(output.median, rows_.lower), rows_.upper));
    }
  }

 private:
  struct SortedTargets {
    std::vector<MedianLosses::Row> rows;
    std::vector<std::uint32_t> places;  ///< By row of the node.
    double median = 0;
  };

  void sort_targets(std::size_t output) {
    const std::size_t count = rows_.count;
    by_target_.resize(count);
    for (std::uint32_t i = 0; i < count; ++i) {
      by_target_[i] = {problem_.data.values[rows_.ids[i] * outputs_.size() + output], i};
    }
    std::sort(by_target_.begin(), by_target_.end());
    SortedTargets& sorted = outputs_[output];
    sorted.rows.resize(count);
    sorted.places.resize(count);
    for (std::uint32_t place = 0; place < count; ++place) {
      const auto [y, row] = by_target_[place];
      sorted.rows[place] = {y, weights_[row]};
      sorted.places[row] = place;
    }
    std::size_t middle = 0;
    double below = sorted.rows[0].weight;
    while (!MedianLosses::reaches_half(below, weight_)) below += sorted.rows[++middle].weight;
    const std::size_t upper = middle + (MedianLosses::passes_half(below, weight_) ? 0 : 1);
    sorted.median = MedianLosses::midpoint(sorted.rows[middle].y, sorted.rows[upper].y);
    for (const auto& [y, weight] : sorted.rows)
      loss_ += weight * std::abs(y - sorted.rows[middle].y);
  }

  /// Orders the rows by rank, and returns how many have one.
  std::size_t sort_rows(const RankColumn& column) {
    URWALD_DISPATCH(group_rows)(column, rows_.count, 1, groups_);
    order_by_group(groups_, rows_.count, order_, ends_);
    return column.has_missing ? ends_[groups_.size - 2] : rows_.count;
  }

  /// The loss of every cut between two rows of the order; the fits are those of the last output.
  void fit_both_sides() {
    const std::size_t count = rows_.count;
    places_.resize(count);
    left_.resize(count);
    right_.resize(count);
    losses_.assign(count, 0);
    for (const SortedTargets& output : outputs_) {
      for (std::size_t i = 0; i < count; ++i) places_[i] = output.places[order_[i]];
      medians_.run(output.rows, places_.data(), left_.data());
      std::reverse(places_.begin(), places_.end());
      medians_.run(output.rows, places_.data(), right_.data());
      for (std::size_t i = 0; i + 1 < count; ++i) {
        losses_[i] += left_[i].loss + right_[count - 2 - i].loss;
      }
    }
  }

  void offer_cuts(const RankColumn& column, bool missing_left, const LeafLimits& limits,
                  BestCut& best) {
    fit_both_sides();
    const std::size_t count = rows_.count;
    const double share = 1 / static_cast<double>(outputs_.size());
    const int direction = problem_.direction(column);
    double weight = 0;
    for (std::size_t i = 0; i + limits.rows < count; ++i) {
      weight += weights_[order_[i]];
      const double gain = std::max(loss_ - losses_[i], 0.) * share;
      if (gain < best.floor()) continue;
      const std::int32_t rank = column.ranks[order_[i]];
      if (rank == kMissingRank || rank == column.ranks[order_[i + 1]]) continue;
      if (i + 1 < limits.rows || weight < limits.weight) continue;
      if (limits.weight > 0 && weight_ - weight < limits.weight) return;
      const double left = left_[i].median;
      const double right = right_[count - 2 - i].median;
      if (direction != 0 && !keeps_monotonic(rows_, direction, left, right)) continue;
      best.offer({gain, column.slot, rank, missing_left, MedianLosses::midpoint(left, right)});
    }
  }

  const SplitProblem& problem_;
  NodeRows rows_;
  double weight_ = 0;
  double loss_ = 0;  ///< Summed over the outputs.
  std::vector<double> weights_;
  std::vector<SortedTargets> outputs_;
  std::vector<std::pair<double, std::uint32_t>> by_target_;
  RankGroups groups_;
  std::vector<std::uint32_t> ends_;
  std::vector<std::uint32_t> order_;
  std::vector<std::uint32_t> places_;
  MedianLosses medians_;
  std::vector<MedianLosses::Fit> left_;
  std::vector<MedianLosses::Fit> right_;
  std::vector<double> losses_;
};

}  // namespace urwald::detail
