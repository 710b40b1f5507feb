#pragma once

// Orders levels by their mean targets. With one number for a target (regression, two classes) the
// best subset of levels is a prefix of that order. Vectors are projected on their first principal
// direction, where the best subset is a prefix most of the time.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "urwald/detail/random.hpp"

namespace urwald::detail {

/// A level in a bag, or several that are pooled.
struct LevelSum {
  std::uint32_t level = 0;
  double weight = 0;
  const double* sum = nullptr;  ///< Of weight x target, by component.
};

/// Adds up `levels`; the result points into `sum`, whose size is the number of components.
inline LevelSum add_levels(const std::vector<LevelSum>& levels, std::vector<double>& sum) {
  double weight = 0;
  for (const LevelSum& level : levels) {
    weight += level.weight;
    for (std::size_t k = 0; k < sum.size(); ++k) sum[k] += level.sum[k];
  }
  return {0, weight, sum.data()};
}

/// Each level's mean target less the mean of all, level by level.
inline std::vector<double> level_effects(const std::vector<LevelSum>& levels, std::size_t width) {
  std::vector<double> sum(width);
  const LevelSum all = add_levels(levels, sum);
  std::vector<double> effects;
  effects.reserve(levels.size() * width);
  for (const LevelSum& level : levels) {
    for (std::size_t k = 0; k < width; ++k) {
      effects.push_back(level.sum[k] / level.weight - sum[k] / all.weight);
    }
  }
  return effects;
}

/// The part of the levels' scatter that rows add by agreeing with themselves. The effect of a row
/// of class k is the k-th unit vector less the mean of its cell; both members are cells x classes.
struct OwnScatter {
  std::vector<double> weights;
  std::vector<double> means;

  /// Takes the scatter times `direction` from `product`.
  void take_from(std::vector<double>& product, const std::vector<double>& direction) const {
    const std::size_t width = direction.size();
    for (std::size_t cell = 0; cell < weights.size(); cell += width) {
      const double centre =
          std::inner_product(direction.begin(), direction.end(), &means[cell], 0.0);
      double pulls = 0;
      for (std::size_t k = 0; k < width; ++k) pulls += weights[cell + k] * (direction[k] - centre);
      for (std::size_t k = 0; k < width; ++k) {
        product[k] -= weights[cell + k] * (direction[k] - centre) - pulls * means[cell + k];
      }
    }
  }
};

/// The direction in which the levels differ most, apart from `own`, found by power iteration.
inline std::vector<double> principal_direction(const std::vector<LevelSum>& levels,
                                               std::size_t width, Random& random,
                                               const OwnScatter& own = {}) {
  constexpr int kSteps = 8;
  const std::vector<double> effects = level_effects(levels, width);
  std::vector<double> direction(width);
  for (double& x : direction) x = random.uniform() - 0.5;
  const auto along = [&](const double* x) {
    return std::inner_product(direction.begin(), direction.end(), x, 0.0);
  };
  for (int step = 0; step < kSteps; ++step) {
    std::vector<double> next(width);
    for (std::size_t i = 0; i < levels.size(); ++i) {
      const double pull = levels[i].weight * along(&effects[i * width]);
      for (std::size_t k = 0; k < width; ++k) next[k] += pull * effects[i * width + k];
    }
    own.take_from(next, direction);

    double largest = 0;
    for (const double x : next) largest = std::max(largest, std::abs(x));
    if (largest == 0) break;
    for (std::size_t k = 0; k < width; ++k) direction[k] = next[k] / largest;
  }
  return direction;
}

/// Each level's effect along `direction`.
inline std::vector<double> scores_along(const std::vector<double>& direction,
                                        const std::vector<LevelSum>& levels) {
  const std::vector<double> effects = level_effects(levels, direction.size());
  std::vector<double> scores(levels.size());
  for (std::size_t i = 0; i < levels.size(); ++i) {
    scores[i] =
        std::inner_product(direction.begin(), direction.end(), &effects[i * direction.size()], 0.0);
  }
  return scores;
}

inline constexpr std::size_t kMostLevelsToEnumerate = 12;

/// The subset of `levels`, a bit for each, whose split lowers Gini impurity or squared error most.
inline std::uint32_t best_subset(const std::vector<LevelSum>& levels, std::size_t width) {
  const std::vector<double> effects = level_effects(levels, width);
  std::vector<double> sum(width);
  std::uint32_t best = 0;
  double best_gain = 0;
  for (std::uint32_t subset = 1; 2 * subset < 1U << levels.size(); ++subset) {
    std::fill(sum.begin(), sum.end(), 0);
    double inside = 0;
    double outside = 0;
    for (std::size_t i = 0; i < levels.size(); ++i) {
      const bool member = (subset >> i & 1) != 0;
      (member ? inside : outside) += levels[i].weight;
      for (std::size_t k = 0; member && k < width; ++k) {
        sum[k] += levels[i].weight * effects[i * width + k];
      }
    }
    const double gain =
        std::inner_product(sum.begin(), sum.end(), sum.begin(), 0.0) / (inside * outside);
    if (gain > best_gain * (1 + 1e-12)) {
      best = subset;
      best_gain = gain;
    }
  }
  return best;
}

}  // namespace urwald::detail
