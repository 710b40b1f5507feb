#pragma once

// The mean target of a level with few rows is mostly those rows' own noise. Ordered by it, a column
// of ids would look like the best feature there is. So small levels are ordered by their means only
// as far as rows of one level are seen to agree with each other (an empirical Bayes rule).

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <vector>

#include "urwald/train/bag_targets.hpp"
#include "urwald/train/level_codes.hpp"
#include "urwald/train/level_means.hpp"

namespace urwald::detail {

/// The levels whose means are not to be trusted.
struct LevelPool {
  std::vector<LevelSum> levels;
  std::size_t sizeable = 0;  ///< The first so many have rows enough to matter in an interaction.
};

/// Finds the levels of one column whose means, in one bag, are not to be trusted.
class LevelPooling {
 public:
  static constexpr std::size_t kFewLevels = 32;  ///< So few small levels cannot fit much noise.
  static constexpr double kAmpleRows = 500;      ///< A level with so many rows is not small.
  static constexpr double kSizeableRows = 50;
  static constexpr double kStandardErrors = 3;

  /// With `repeats`, a weight of 2 stands for two rows; else for one row that counts double.
  LevelPooling(const LevelCodes& codes, std::size_t column, const Bag& bag,
               const BagTargets& targets, bool repeats)
      : codes_(codes), column_(column), bag_(bag), targets_(targets), repeats_(repeats) {}

  /// Removes the unreliable levels from `levels`, and returns them.
  LevelPool take_unreliable(std::vector<LevelSum>& levels) const {
    if (levels.size() <= kFewLevels) return {};
    const std::vector<double> squares = tally([](std::size_t) { return 1.0; });
    const auto rows = [&](const LevelSum& l) { return l.weight * l.weight / squares[l.level]; };
    std::vector<LevelSum> small;
    std::copy_if(levels.begin(), levels.end(), std::back_inserter(small),
                 [&](const LevelSum& level) { return rows(level) < kAmpleRows; });
    if (small.size() <= kFewLevels) return {};

    // A mean of n rows has a signal-to-noise ratio of n x correlation / (1 - correlation).
    const double correlation = intraclass_correlation(small, squares);
    const double needed = least_signal_to_noise(correlation) * (1 - correlation);
    const auto reliable = [&](const LevelSum& level) {
      return rows(level) >= kAmpleRows || rows(level) * correlation >= needed;
    };
    const auto first_unreliable = std::stable_partition(levels.begin(), levels.end(), reliable);
    LevelPool pool{{first_unreliable, levels.end()}};
    levels.erase(first_unreliable, levels.end());
    const auto sizeable = [&](const LevelSum& level) { return rows(level) >= kSizeableRows; };
    pool.sizeable = std::stable_partition(pool.levels.begin(), pool.levels.end(), sizeable) -
                    pool.levels.begin();
    return pool;
  }

 private:
  /// Of a weak effect, other columns tend to carry much, which leaves the order only its noise.
  static double least_signal_to_noise(double correlation) { return correlation < 0.1 ? 8 : 2; }

  /// By level, the sum of weight² x `value(row)`, where a repeated row counts once for each repeat.
  template <class Value>
  std::vector<double> tally(const Value& value) const {
    const LevelCodes::Range range = codes_.columns()[column_];
    std::vector<double> sums(range.levels + std::size_t{1});
    for (const std::uint32_t row : targets_.rows()) {
      const double weight = bag_.weight(row);
      sums[codes_.of_row(row)[column_] - range.first] +=
          (repeats_ ? weight : weight * weight) * value(row);
    }
    return sums;
  }

  /// The correlation between the targets of two different rows of one level, or 0 if chance could
  /// explain it. `squares` is each level's sum of squared weights.
  double intraclass_correlation(const std::vector<LevelSum>& levels,
                                const std::vector<double>& squares) const {
    const std::size_t width = targets_.width();
    std::vector<double> mean(width);
    const double total = add_levels(levels, mean).weight;
    for (double& x : mean) x /= total;
    const double mean_square = std::inner_product(mean.begin(), mean.end(), mean.begin(), 0.0);
    const std::vector<double> own_products = tally([&](std::size_t row) {
      double distance = mean_square;
      targets_.for_each_term(row,
                             [&](std::size_t k, double y) { distance += y * (y - 2 * mean[k]); });
      return distance;
    });

    // A level's squared sum is the products of all pairs of its rows, and of each row with itself.
    double pair_products = 0;
    double pair_weight = 0;
    double self_products = 0;
    double self_weight = 0;
    double chance_variance = 0;
    for (const auto& [level, weight, sum] : levels) {
      double products = 0;
      for (std::size_t k = 0; k < width; ++k) {
        const double centred = sum[k] - weight * mean[k];
        products += centred * centred;
      }
      const double self = squares[level] / weight;
      pair_products += (products - own_products[level]) / weight;
      pair_weight += weight - self;
      self_products += own_products[level] / weight;
      self_weight += self;
      chance_variance += 2 * self * self * (1 - self / weight);
    }
    if (pair_weight <= 1e-9 * total || self_products <= 0) return 0;
    const double correlation = pair_products / pair_weight / (self_products / self_weight);
    return correlation * pair_weight > kStandardErrors * std::sqrt(std::abs(chance_variance))
               ? correlation
               : 0;
  }

  const LevelCodes& codes_;
  std::size_t column_;
  const Bag& bag_;
  const BagTargets& targets_;
  bool repeats_;
};

}  // namespace urwald::detail
