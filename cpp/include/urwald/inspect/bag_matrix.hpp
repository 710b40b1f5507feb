#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <vector>

#include "urwald/detail/parallel.hpp"
#include "urwald/detail/require.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/train/bagging.hpp"
#include "urwald/train/lottery.hpp"

namespace urwald::detail {

/// The matrix, trees x units, of how often each tree drew each unit (a row, or a group). Parts of
/// it are drawn again when they are asked for. The forest must outlive it.
///
/// The jackknife scales a unit's draws by their mean over their variance: 1 with replacement, and
/// 1 / (1 - p) without. A unit's `weight` times weight_unit() is the square of that.
class BagMatrix {
 public:
  using Draws = std::uint16_t;

  struct Unit {
    std::uint32_t row;
    double weight;  ///< A whole number.
  };

  explicit BagMatrix(const Forest& forest) : forest_(forest), bagger_(forest.sampling) {
    const bool bootstrap = forest.sampling.bootstrap;
    const std::vector<Urn> urns = Lottery(forest.sampling).urns;
    const auto scale = [&](const Urn& urn) {
      require(bootstrap || urn.draws < urn.size,
              "standard errors come from the differences between the trees' samples, but every "
              "tree has every row (of some class): use bootstrap=True, or a smaller max_samples");
      return bootstrap ? 1 : urn.size / (urn.size - urn.draws);
    };
    for (const Urn& urn : urns) {
      weight_unit_ = std::min(weight_unit_, scale(urn) * scale(urn) / kLeastWeight);
    }
    for (const Urn& urn : urns) add_units(urn, scale(urn));
  }

  std::size_t trees() const { return forest_.trees.size(); }
  const std::vector<Unit>& units() const { return units_; }
  double weight_unit() const { return weight_unit_; }

  /// Over the units: the sum of the variances of their scaled draws, and of the squares of those.
  double total_variance() const { return total_variance_; }
  double total_squared_variance() const { return total_squared_variance_; }

  /// No forest's sampling variance exceeds its trees' variance by more than this factor.
  double most_variance_ratio() const { return most_variance_ratio_; }

  /// Row-major, for `count` trees from `first` on.
  std::vector<Draws> draw(std::size_t first, std::size_t count, Span<const Unit> units,
                          const Execution& execution) const {
    std::vector<Draws> draws(count * units.size());
    std::vector<Bag> bags(thread_count(execution));
    parallel_for(count, execution, [&](std::size_t tree, const Worker& worker) {
      Bag& bag = bags[worker.index()];
      bagger_.draw(forest_.trees[first + tree]->seed(), bag);
      std::uint32_t most = 0;
      for (std::size_t i = 0; i < units.size(); ++i) {
        const std::uint32_t times = bagger_.times_drawn(bag, units[i].row);
        draws[tree * units.size() + i] = static_cast<Draws>(times);
        most = std::max(most, times);
      }
      require(most <= std::numeric_limits<Draws>::max(),
              "max_samples is too large for standard errors: a row was drawn ", most, " times");
    });
    return draws;
  }

 private:
  static constexpr double kLeastWeight = 1024;

  void add_units(const Urn& urn, double scale) {
    const double weight = std::rint(scale * scale / weight_unit_);
    const double all_odds = std::accumulate(urn.odds.begin(), urn.odds.end(), 0.0);
    for (std::uint32_t i = 0; i < urn.size; ++i) {
      units_.push_back({urn.row(i), weight});
      const double chance = urn.odds.empty() ? 1.0 / urn.size : urn.odds[i] / all_odds;
      const double mean = urn.draws * chance;
      const double variance =
          weight * weight_unit_ * mean * (1 - (forest_.sampling.bootstrap ? chance : mean));
      total_variance_ += variance;
      total_squared_variance_ += variance * variance;
      most_variance_ratio_ = std::max(most_variance_ratio_, mean * scale);
    }
  }

  const Forest& forest_;
  Bagger bagger_;
  std::vector<Unit> units_;
  double weight_unit_ = std::numeric_limits<double>::infinity();
  double total_variance_ = 0;
  double total_squared_variance_ = 0;
  double most_variance_ratio_ = 0;
};

}  // namespace urwald::detail
