#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <vector>

#include "urwald/detail/math.hpp"
#include "urwald/detail/parallel.hpp"
#include "urwald/detail/require.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/train/bagging.hpp"
#include "urwald/train/lottery.hpp"

namespace urwald::detail {

/// The matrix, trees x units, of each unit's score in each bag. A unit is a row, or a group. Parts
/// of it are drawn again when they are asked for. The forest must outlive it.
///
/// A score is how often the unit was drawn, plus a bonus if it was drawn at all. A deep tree heeds
/// a row's first draw and hardly the later ones, so that the draws alone would find half of its
/// variance; the bonus alone, which is the plain jackknife, finds too much. Scores are scaled so
/// that an answer that is linear in the draws has the same variance under any bonus. A unit's
/// `weight` times weight_unit() is the square of that scale.
class BagMatrix {
 public:
  using Score = std::int16_t;

  struct Unit {
    std::uint32_t row;
    Score usual;    ///< Taken off its scores, which changes no covariance and keeps the sums small.
    double weight;  ///< A whole number.
  };

  explicit BagMatrix(const Forest& forest)
      : forest_(forest), bagger_(forest.sampling), bonus_(forest.sampling.bootstrap ? kBonus : 0) {
    weight_unit_ = 1 / (kLeastWeight * (1 + bonus_) * (1 + bonus_));
    for (const Urn& urn : Lottery(forest.sampling).urns) add_units(urn);
  }

  std::size_t trees() const { return forest_.trees.size(); }
  const std::vector<Unit>& units() const { return units_; }
  double weight_unit() const { return weight_unit_; }

  /// Over the units: the sum of the variances of their scaled scores, and of the squares of those.
  double total_variance() const { return total_variance_; }
  double total_squared_variance() const { return total_squared_variance_; }

  /// No forest's sampling variance exceeds its trees' variance by more than this factor.
  double most_variance_ratio() const { return most_variance_ratio_; }

  /// Row-major, for `count` trees from `first` on.
  std::vector<Score> draw(std::size_t first, std::size_t count, Span<const Unit> units,
                          const Execution& execution) const {
    std::vector<Score> scores(count * units.size());
    std::vector<Bag> bags(thread_count(execution));
    parallel_for(count, execution, [&](std::size_t tree, const Worker& worker) {
      Bag& bag = bags[worker.index()];
      bagger_.draw(forest_.trees[first + tree]->seed(), bag);
      std::uint32_t most = 0;
      for (std::size_t i = 0; i < units.size(); ++i) {
        const std::uint32_t times = bagger_.times_drawn(bag, units[i].row);
        const int score = static_cast<int>(times) + (times > 0 ? bonus_ : 0);
        scores[tree * units.size() + i] = static_cast<Score>(score - units[i].usual);
        most = std::max(most, times);
      }
      require(most <= kMostDraws, "max_samples is too large for standard errors: a row was drawn ",
              most, " times");
    });
    return scores;
  }

 private:
  static constexpr int kBonus = 4;
  static constexpr double kLeastWeight = 128;
  static constexpr std::uint32_t kMostDraws = std::numeric_limits<Score>::max() - kBonus;

  /// Of a unit with this chance at each draw, with replacement.
  static double chance_left_out(double chance, double draws) {
    if (chance >= 1) return 0;
    return baseline::exp(draws * baseline::log(baseline::splat<baseline::Doubles>(1 - chance)))[0];
  }

  void add_units(const Urn& urn) {
    const bool bootstrap = forest_.sampling.bootstrap;
    require(bootstrap || urn.draws < urn.size,
            "standard errors come from the differences between the trees' samples, but every "
            "tree has every row (of some class): use bootstrap=True, or a smaller max_samples");
    const double all_odds = std::accumulate(urn.odds.begin(), urn.odds.end(), 0.0);
    for (std::uint32_t i = 0; i < urn.size; ++i) {
      const double chance = urn.odds.empty() ? 1.0 / urn.size : urn.odds[i] / all_odds;
      const double mean = urn.draws * chance;
      const double out = bootstrap ? chance_left_out(chance, urn.draws) : 1 - mean;
      const double scale = 1 / (bootstrap ? 1 + bonus_ * out : out);
      const double weight = std::rint(scale * scale / weight_unit_);
      const double usual = std::min<double>(mean + bonus_ * (1 - out), kMostDraws);
      units_.push_back({urn.row(i), static_cast<Score>(std::rint(usual)), weight});

      const double of_draws = mean * (bootstrap ? 1 - chance : out);
      const double of_bonus = bonus_ * out * (bonus_ * (1 - out) + 2 * mean);
      const double variance = weight * weight_unit_ * (of_draws + of_bonus);
      total_variance_ += variance;
      total_squared_variance_ += variance * variance;
      most_variance_ratio_ = std::max(most_variance_ratio_, bootstrap ? mean : mean * scale);
    }
  }

  const Forest& forest_;
  Bagger bagger_;
  int bonus_;
  std::vector<Unit> units_;
  double weight_unit_ = 0;
  double total_variance_ = 0;
  double total_squared_variance_ = 0;
  double most_variance_ratio_ = 0;
};

}  // namespace urwald::detail
