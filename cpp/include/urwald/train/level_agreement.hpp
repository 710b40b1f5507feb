#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "urwald/train/bag_targets.hpp"
#include "urwald/train/level_codes.hpp"
#include "urwald/train/level_means.hpp"

namespace urwald::detail {

/// Measures how far the targets of two different rows of one level agree, in one column of one bag.
class LevelAgreement {
 public:
  /// With `repeats`, a weight of 2 stands for two rows; else for one row that counts double.
  LevelAgreement(const LevelCodes& codes, std::size_t column, const Bag& bag,
                 const BagTargets& targets, bool repeats)
      : codes_(codes),
        column_(column),
        bag_(bag),
        targets_(targets),
        repeats_(repeats),
        squares_(tally(targets.rows(), [](std::size_t) { return 1.0; })) {}

  /// A level's effective number of rows.
  double rows(const LevelSum& level) const {
    return level.weight * level.weight / squares_[level.level];
  }

  /// The intraclass correlation over `levels`, or 0 if chance could explain it.
  double correlation(const std::vector<LevelSum>& levels) const {
    return correlation_of(levels, targets_.width(), [&](std::size_t row, const auto& visit) {
      targets_.for_each_term(row, visit);
    });
  }

  /// The same for one number, the target along `direction`. It must owe nothing to `levels`.
  double correlation_along(const std::vector<double>& direction,
                           std::vector<LevelSum> levels) const {
    std::vector<double> sums(levels.size());
    for (std::size_t i = 0; i < levels.size(); ++i) {
      sums[i] = std::inner_product(direction.begin(), direction.end(), levels[i].sum, 0.0);
      levels[i].sum = &sums[i];
    }
    return correlation_of(levels, 1, [&](std::size_t row, const auto& visit) {
      double along = 0;
      targets_.for_each_term(row, [&](std::size_t k, double y) { along += direction[k] * y; });
      visit(0, along);
    });
  }

  /// The direction in which different rows of one level agree most, for one output of classes.
  std::vector<double> agreed_direction(const std::vector<LevelSum>& levels, Random& random) const {
    const std::size_t width = targets_.width();
    OwnScatter own{{}, targets_.cell_means()};
    if (targets_.indicators()) {
      own.means.resize(width);
      const double weight = add_levels(levels, own.means).weight;
      for (double& x : own.means) x /= weight;
    }
    own.weights.resize(own.means.size());
    std::vector<double> per_weight(squares_.size());
    for (const LevelSum& level : levels) per_weight[level.level] = 1 / level.weight;
    for (const std::uint32_t row : targets_.rows()) {
      const std::size_t cell = targets_.indicators() ? 0 : targets_.cell(row);
      own.weights[cell * width + targets_.component(row, 0)] +=
          square(row) * per_weight[level_of(row)];
    }
    return principal_direction(levels, width, random, own);
  }

 private:
  static constexpr double kStandardErrors = 3;

  std::size_t level_of(std::size_t row) const {
    return codes_.of_row(row)[column_] - codes_.columns()[column_].first;
  }

  /// A row's weight², where a repeated row counts once for each repeat.
  double square(std::size_t row) const {
    const double weight = bag_.weight(row);
    return repeats_ ? weight : weight * weight;
  }

  /// The bag's rows that have one of `levels`.
  std::vector<std::uint32_t> rows_of(const std::vector<LevelSum>& levels) const {
    std::vector<std::uint8_t> wanted(squares_.size());
    for (const LevelSum& level : levels) wanted[level.level] = 1;
    std::vector<std::uint32_t> rows = targets_.rows();
    std::size_t count = 0;
    for (const std::uint32_t row : targets_.rows()) {
      rows[count] = row;
      count += wanted[level_of(row)];
    }
    rows.resize(count);
    return rows;
  }

  /// By level, the sum of weight² x `value(row)`. The rows take turns at several sums, or those of
  /// a common level would wait for each other.
  template <class Value>
  std::vector<double> tally(const std::vector<std::uint32_t>& rows, const Value& value) const {
    constexpr std::size_t kCopies = 4;
    const std::size_t size = codes_.columns()[column_].levels + std::size_t{1};
    std::vector<double> sums(kCopies * size);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      sums[i % kCopies * size + level_of(rows[i])] += square(rows[i]) * value(rows[i]);
    }
    for (std::size_t i = sums.size(); i-- > size;) sums[i - size] += sums[i];
    sums.resize(size);
    return sums;
  }

  /// `for_each_term` gives a row's target of `width` components, as BagTargets does.
  template <class Terms>
  double correlation_of(const std::vector<LevelSum>& levels, std::size_t width,
                        const Terms& for_each_term) const {
    std::vector<double> mean(width);
    const double total = add_levels(levels, mean).weight;
    for (double& x : mean) x /= total;
    const double mean_square = std::inner_product(mean.begin(), mean.end(), mean.begin(), 0.0);
    const std::vector<double> own_products = tally(rows_of(levels), [&](std::size_t row) {
      double distance = mean_square;
      for_each_term(row, [&](std::size_t k, double y) { distance += y * (y - 2 * mean[k]); });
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
      const double self = squares_[level] / weight;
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
  std::vector<double> squares_;  ///< By level, the sum of its rows' weights².
};

}  // namespace urwald::detail
