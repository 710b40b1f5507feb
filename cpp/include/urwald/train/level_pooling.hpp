#pragma once

// The mean target of a level with few rows is mostly those rows' own noise. Ordered by it, a column
// of ids would look like the best feature there is. So small levels are ordered by their means only
// as far as rows of one level are seen to agree with each other (an empirical Bayes rule).

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <vector>

#include "urwald/detail/random.hpp"
#include "urwald/train/bag_targets.hpp"
#include "urwald/train/level_agreement.hpp"
#include "urwald/train/level_means.hpp"

namespace urwald::detail {

inline constexpr std::size_t kFewLevels = 32;  ///< So few small levels cannot fit much noise.
inline constexpr double kAmpleRows = 500;      ///< A level with so many rows is not small.

/// The levels whose means are not to be trusted.
struct LevelPool {
  std::vector<LevelSum> levels;
  std::size_t sizeable = 0;  ///< The first so many have rows enough to matter in an interaction.
  /// If not empty, the means of the other levels can be trusted only along this direction.
  std::vector<double> direction;
};

/// How many rows make a level's mean reliable. A mean of n rows has a signal-to-noise ratio of
/// n x correlation / (1 - correlation). `alone` is whether the column stands_alone().
inline double reliable_rows(double correlation, bool alone) {
  // Of a weak effect, other columns tend to carry much, which leaves the order only its noise.
  const double for_strong_effect = alone ? 0.5 : 2;
  const double least_ratio = correlation < 0.1 ? 8 : for_strong_effect;
  return correlation > 0 ? std::min(kAmpleRows, least_ratio * (1 - correlation) / correlation)
                         : kAmpleRows;
}

/// The direction in which different rows of one level agree most about their classes.
inline std::vector<double> agreed_direction(const std::vector<LevelSum>& levels,
                                            const LevelAgreement& agreement, Random& random) {
  const std::vector<double> own = agreement.own_scatter(levels);
  return principal_direction(levels, own.size(), random, own);
}

/// A level that tells which half of 40 classes a row is in explains little of all their variance,
/// and all of it along one direction. That is found without half of the small levels, which judge
/// it.
inline double held_out_correlation(const std::vector<LevelSum>& levels,
                                   const LevelAgreement& agreement, Random& random) {
  std::vector<LevelSum> finders;
  std::vector<LevelSum> judges;
  for (const LevelSum& level : levels) {
    const bool judge = agreement.rows(level) < kAmpleRows && random.below(2) == 0;
    (judge ? judges : finders).push_back(level);
  }
  if (finders.empty() || judges.empty()) return 0;
  return agreement.correlation_along(agreed_direction(finders, agreement, random), judges);
}

/// Removes from `levels` those whose means are not to be trusted, and returns them.
inline LevelPool take_unreliable(std::vector<LevelSum>& levels, const LevelAgreement& agreement,
                                 const BagTargets& targets, bool alone, Random random) {
  constexpr double kSizeableRows = 50;
  const auto has_rows = [&](double least) {
    return [&agreement, least](const LevelSum& level) { return agreement.rows(level) >= least; };
  };
  const auto count = [&](double least) {
    return std::count_if(levels.begin(), levels.end(), has_rows(least));
  };
  std::vector<LevelSum> small;
  std::remove_copy_if(levels.begin(), levels.end(), std::back_inserter(small),
                      has_rows(kAmpleRows));
  if (small.size() <= kFewLevels) return {};

  LevelPool pool;
  double least = reliable_rows(agreement.correlation(small), alone);
  if (targets.multiclass() && count(least) < count(0)) {
    const double along = reliable_rows(held_out_correlation(levels, agreement, random), alone);
    if (count(along) > count(least)) {
      least = along;
      pool.direction = agreed_direction(levels, agreement, random);
    }
  }
  const auto first_unreliable =
      std::stable_partition(levels.begin(), levels.end(), has_rows(least));
  pool.levels.assign(first_unreliable, levels.end());
  levels.erase(first_unreliable, levels.end());
  pool.sizeable =
      std::stable_partition(pool.levels.begin(), pool.levels.end(), has_rows(kSizeableRows)) -
      pool.levels.begin();
  return pool;
}

}  // namespace urwald::detail
