#pragma once

// Conformal calibration of prediction intervals on out-of-bag rows. A row's intervals are nested:
// they grow with the level up to the whole range of its mates' targets, and then by a margin.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <vector>

#include "urwald/detail/require.hpp"
#include "urwald/inspect/leaf_distributions.hpp"

namespace urwald {

/// One of the nested intervals.
struct IntervalWidth {
  double level =
      0;  ///< The interval runs between the quantiles at (1 - level) / 2 and (1 + level) / 2,
  double margin = 0;  ///< and this much further on each side.

  bool operator<(const IntervalWidth& other) const {
    return std::tie(level, margin) < std::tie(other.level, other.margin);
  }
};

namespace detail {

/// How wide an interval some trees need in order to hold one row's target.
struct Miss {
  IntervalWidth needed;
  std::size_t trees = 0;  ///< That had a say; if none, the row is not counted.

  Miss() = default;

  /// `values` are by rank, and `y` is among them.
  Miss(Span<const Mates<RankStep>::Leaf> leaves, const std::vector<double>& values, double y) {
    const auto rank = std::lower_bound(values.begin(), values.end(), y) - values.begin();
    std::uint64_t below = 0;
    std::uint64_t above = 0;
    std::uint32_t lowest = ~0U;
    std::uint32_t highest = 0;
    for (const auto& leaf : leaves) {
      if (leaf.size == 0) continue;
      ++trees;
      below += weight_below(leaf, static_cast<std::uint32_t>(rank));
      above += RankStep::kWhole - weight_below(leaf, static_cast<std::uint32_t>(rank + 1));
      lowest = std::min(lowest, leaf.begin()->rank);
      highest = std::max(highest, leaf.end()[-1].rank);
    }
    if (trees == 0) return;
    constexpr double kPastRounding = 1e-8;
    const double share =
        static_cast<double>(std::max(below, above)) / RankStep::kWhole / static_cast<double>(trees);
    needed = {std::clamp(2 * share - 1 + kPastRounding, 0.0, 1.0),
              std::max({values[lowest] - y, y - values[highest], 0.0})};
  }
};

/// A training row as judged by all the trees that left it out, and by those in half of the forest.
using Misses = std::array<Miss, 2>;

/// The narrowest interval with which a forest of `trees` holds the share `coverage` of new rows,
/// each of the mean weight. A row is out of bag in only some trees, and fewer trees miss more
/// often: the miss rate is about a + b / trees, with a and b not negative. The two judges fix both.
inline IntervalWidth covering_width(const std::vector<Misses>& rows,
                                    const std::vector<double>& weights, std::size_t trees,
                                    double coverage, const Execution& execution) {
  struct Event {
    IntervalWidth width;
    std::size_t judge;
    double weight;
  };
  std::vector<Event> events;
  std::array<double, 2> totals{};
  std::array<double, 2> noise{};  // The mean of 1 / trees.
  double count = 0;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    count += rows[row][0].trees > 0 ? 1 : 0;
    for (std::size_t judge = 0; judge < 2 && rows[row][judge].trees > 0; ++judge) {
      events.push_back({rows[row][judge].needed, judge, weights.empty() ? 1 : weights[row]});
      totals[judge] += events.back().weight;
      noise[judge] += events.back().weight / static_cast<double>(rows[row][judge].trees);
    }
  }
  require(coverage * (count + 1) <= count * (1 + 1e-12), "a coverage of ", coverage,
          " needs at least ", std::ceil(coverage / (1 - coverage) - 1e-9),
          " training rows that are out of some bag, and there are ", count);
  parallel_for(1, execution, [&](std::size_t, const Worker& worker) {
    sort_polling(events, [](const Event& a, const Event& b) { return a.width < b.width; }, worker);
  });

  const double allowed = 1 - coverage * (count + 1) / count + 1e-9;
  for (const std::size_t judge : {0, 1}) noise[judge] /= totals[judge] > 0 ? totals[judge] : 1;
  const double gain = noise[0] - 1 / static_cast<double>(trees);
  std::array<double, 2> missed{1, 1};
  for (std::size_t i = 0; i + 1 < events.size(); ++i) {
    missed[events[i].judge] -= events[i].weight / totals[events[i].judge];
    if (!(events[i].width < events[i + 1].width)) continue;
    const double b = noise[1] > noise[0] ? (missed[1] - missed[0]) / (noise[1] - noise[0]) : 0;
    if (missed[0] - gain * std::max(std::min(b, missed[0] / noise[0]), 0.0) <= allowed) {
      return events[i].width;
    }
  }
  return events.back().width;
}

}  // namespace detail
}  // namespace urwald
