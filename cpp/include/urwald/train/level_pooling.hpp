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
  bool needs_pilot = false;  ///< See is_noisy().
};

inline constexpr double kClearSignal = 8;  ///< A signal-to-noise ratio.

/// How many rows give a level's mean this signal-to-noise ratio, which for n rows is
/// n x correlation / (1 - correlation).
inline double rows_for(double ratio, double correlation) {
  return correlation > 0 ? std::min(kAmpleRows, ratio * (1 - correlation) / correlation)
                         : kAmpleRows;
}

/// How many rows make a level's mean reliable. A weak effect has little to make up for its noise,
/// and an effect on the plain targets may be one that other columns carry with less.
inline double reliable_rows(double correlation, const BagTargets& targets) {
  const double for_strong_effect = targets.are_residuals() ? 0.5 : 2;
  return rows_for(correlation < 0.1 ? kClearSignal : for_strong_effect, correlation);
}

/// Whether the levels have an effect, but a good part of the bag has only a noisy measure of it.
/// Such an order does harm as far as other columns carry the same effect, as coordinates do for a
/// postcode. A single row counts as noisy, since many bags lack its level.
inline bool is_noisy(const std::vector<LevelSum>& levels, const LevelAgreement& agreement,
                     double correlation) {
  constexpr double kLeastCorrelation = 0.07;  // Less is not worth the time of a second tree.
  if (correlation < kLeastCorrelation) return false;
  const double least = std::max(rows_for(kClearSignal, correlation), 1.001);
  double noisy = 0;
  double all = 0;
  for (const LevelSum& level : levels) {
    noisy += agreement.rows(level) < least ? level.weight : 0;
    all += level.weight;
  }
  return noisy > all / 4;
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
  return agreement.correlation_along(agreement.agreed_direction(finders, random), judges);
}

/// Removes from `levels` those whose means are not to be trusted, and returns them.
inline LevelPool take_unreliable(std::vector<LevelSum>& levels, const LevelAgreement& agreement,
                                 const BagTargets& targets, Random random) {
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
  double correlation = agreement.correlation(small);
  double least = reliable_rows(correlation, targets);
  if (targets.multiclass() && count(least) < count(0)) {
    const double along = held_out_correlation(levels, agreement, random);
    correlation = std::max(correlation, along);
    if (count(reliable_rows(along, targets)) > count(least)) {
      least = reliable_rows(along, targets);
      pool.direction = agreement.agreed_direction(levels, random);
    }
  }
  pool.needs_pilot = is_noisy(levels, agreement, correlation);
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
