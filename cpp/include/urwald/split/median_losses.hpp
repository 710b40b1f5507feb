#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/detail/span.hpp"

namespace urwald::detail {

/// Follows the weighted median of a growing set of rows, and the absolute error around it.
class MedianLosses {
 public:
  struct Row {
    double y;
    double weight;
  };
  struct Fit {
    double loss;
    double median;  ///< Midway between two rows if they split the weight evenly.
  };

  /// Whether the weight `below` reaches half of `total`, and whether it passes it. The allowance
  /// for rounding makes a common factor in the weights change nothing.
  static bool reaches_half(double below, double total) { return 2 * below >= total * (1 - 1e-13); }
  static bool passes_half(double below, double total) { return 2 * below > total * (1 + 1e-13); }

  static double midpoint(double a, double b) { return a / 2 + b / 2; }

  /// `rows` ascend by y, and `order` is a permutation of them. `fits[i]` becomes the fit to the
  /// first i + 1 rows of that order.
  void run(Span<const Row> rows, const std::uint32_t* order, Fit* fits) {
    if (!walk(rows, order, fits)) descend(rows, order, fits);
  }

 private:
  struct Link {
    std::uint32_t previous;
    std::uint32_t next;
  };

  /// Takes the rows out of a sorted list from last to first, which leaves each linked to its
  /// neighbours at the time when it goes back in. The median then moves about one link for a row.
  /// Very uneven weights can make that many, and then it gives up.
  bool walk(Span<const Row> rows, const std::uint32_t* order, Fit* fits) {
    const auto count = static_cast<std::uint32_t>(rows.size());
    if (links_.size() <= count) links_.resize(count + 1);
    Link* const links = links_.data();
    for (std::uint32_t i = 0; i < count; ++i) links[i] = {i == 0 ? count : i - 1, i + 1};
    for (std::size_t i = count; i-- > 1;) {
      const Link link = links[order[i]];
      links[link.previous].next = link.next;
      links[link.next].previous = link.previous;
    }
    std::uint32_t median = order[0];
    double total = rows[median].weight;
    double below = 0;  // The weight before the median.
    double loss = 0;
    std::size_t steps = 0;
    fits[0] = {0, rows[median].y};
    for (std::size_t i = 1; i < count; ++i) {
      const std::uint32_t added = order[i];
      links[links[added].previous].next = added;
      links[links[added].next].previous = added;
      total += rows[added].weight;
      below += rows[added].weight * static_cast<double>(added < median);
      for (; links[median].previous != count && reaches_half(below, total); ++steps) {
        const std::uint32_t lower = links[median].previous;
        loss += (rows[median].y - rows[lower].y) * moved(total, below, added < median, rows[added]);
        below -= rows[lower].weight;
        median = lower;
      }
      for (; links[median].next != count && !reaches_half(below + rows[median].weight, total);
           ++steps) {
        const std::uint32_t higher = links[median].next;
        below += rows[median].weight;
        loss -=
            (rows[higher].y - rows[median].y) * moved(total, below, added < higher, rows[added]);
        median = higher;
      }
      loss += rows[added].weight * std::abs(rows[added].y - rows[median].y);
      const bool between =
          !passes_half(below + rows[median].weight, total) && links[median].next != count;
      fits[i] = {loss, midpoint(rows[median].y, rows[between ? links[median].next : median].y)};
      if (steps > kStepsForARow * count) return false;
    }
    return true;
  }

  /// The weight above a gap between rows less that below it, without the row that is being added.
  /// That row's own error is counted once the median has settled, so that an outlier never enters
  /// the loss only to cancel.
  static double moved(double total, double below, bool added_below, const Row& added) {
    return total - 2 * below + (added_below ? added.weight : -added.weight);
  }

  /// O(log n) for a row whatever the weights, with a Fenwick tree.
  void descend(Span<const Row> rows, const std::uint32_t* order, Fit* fits) {
    const double origin = rows[rows.size() / 2].y;
    tree_.assign(rows.size() + 1, {0, 0});
    Row total{0, 0};
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const Row& added = rows[order[i]];
      const Row sums{added.weight * (added.y - origin), added.weight};
      for (std::size_t at = order[i] + 1; at < tree_.size(); at += at & (~at + 1)) {
        tree_[at] = plus(tree_[at], sums);
      }
      total = plus(total, sums);
      Row below{0, 0};
      const double upper = rows[first_where(passes_half, total.weight, below)].y;
      const double lower = rows[first_where(reaches_half, total.weight, below)].y;
      const double loss =
          total.y - 2 * below.y - (lower - origin) * (total.weight - 2 * below.weight);
      fits[i] = {loss, midpoint(lower, upper)};
    }
  }

  /// The first row at which the running weight is `enough`; `below` gets the sums before it.
  std::size_t first_where(bool (*enough)(double, double), double total, Row& below) const {
    std::size_t at = 0;
    below = {0, 0};
    for (std::size_t step = std::size_t{1} << (63 - __builtin_clzll(tree_.size())); step > 0;
         step /= 2) {
      if (at + step + 1 >= tree_.size()) continue;
      const Row more = plus(below, tree_[at + step]);
      if (enough(more.weight, total)) continue;
      below = more;
      at += step;
    }
    return at;
  }

  static Row plus(const Row& a, const Row& b) { return {a.y + b.y, a.weight + b.weight}; }

  static constexpr std::size_t kStepsForARow = 16;

  std::vector<Link> links_;
  std::vector<Row> tree_;  ///< Sums of weight x y, and of weight.
};

}  // namespace urwald::detail
