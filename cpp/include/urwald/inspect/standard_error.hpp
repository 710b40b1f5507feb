#pragma once

// The infinitesimal jackknife for bagging (Efron 2014; Wager, Hastie and Efron 2014): the variance
// of the forest's answer is the sum, over the training rows, of the squared covariance between a
// tree's answer and how often the tree drew that row.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "urwald/data/table.hpp"
#include "urwald/detail/math.hpp"
#include "urwald/detail/portion.hpp"
#include "urwald/detail/require.hpp"
#include "urwald/inspect/bag_matrix.hpp"
#include "urwald/inspect/bag_norms.hpp"
#include "urwald/inspect/quadrature.hpp"
#include "urwald/inspect/tree_deviations.hpp"
#include "urwald/inspect/tree_sum.hpp"
#include "urwald/model/forest.hpp"

namespace urwald {

struct StandardErrors {
  std::vector<double> values;  ///< rows x Forest::width.

  /// The Monte Carlo noise of a squared standard error, as a share of the largest value that it
  /// could have. It falls as 1 / trees. Well above 0.1, the values are little more than bounds.
  double noise_share = 0;
};

namespace detail {

/// An unbiased estimate of a variance can be negative, and 0 in its place would claim certainty.
/// This is the mean of the variance given the estimate and its normal noise, if beforehand every
/// standard error up to sqrt(most) was equally likely. An estimate well above the noise stays.
inline double posterior_variance(double estimate, double noise, double most) {
  constexpr double kReach = 6;  // Standard deviations.
  static const std::vector<QuadraturePoint> rule = gauss_legendre(24);
  const double peak = std::clamp(estimate, 0.0, most);
  if (noise == 0) return peak;
  const double low = std::sqrt(std::max(peak - kReach * noise, 0.0));
  const double high = std::sqrt(std::min(peak + kReach * noise, most));
  double mass = 0;
  double moment = 0;
  for (const QuadraturePoint& point : rule) {
    const double error = low * point.rest + high * point.at;
    const double variance = error * error;
    const double exponent = (variance - peak) * (variance + peak - 2 * estimate);
    const auto power = baseline::splat<baseline::Doubles>(-exponent / (2 * noise * noise));
    const double density = point.weight * baseline::exp(power)[0];
    mass += density;
    moment += density * variance;
  }
  return mass > 0 ? moment / mass : peak;
}

}  // namespace detail

/// How much predict or predict_proba would vary over training samples. Each call draws the bags
/// again, so give all rows at once.
inline StandardErrors standard_error(const Forest& forest, const Table& table,
                                     const Execution& execution = {}) {
  using namespace detail;
  check_table(forest, table);
  require(forest.trees.size() >= 3, "standard errors need at least 3 trees, and are good with ",
          "hundreds or thousands; this forest has ", forest.trees.size());
  const TreeSum sum(forest, "standard errors");
  const BagMatrix bags(forest);
  const BagNorms bag_norms(bags, table.rows() * forest.width, execution);

  // The noise, the estimates and their bound are multiples of the trees' variance.
  const auto trees = static_cast<double>(forest.trees.size());
  const double noise = std::sqrt(2 * bags.total_squared_variance()) / (trees - 1);
  const double most = bags.most_variance_ratio();
  StandardErrors result{std::vector<double>(table.rows() * forest.width), noise / most};

  const auto add_rows = [&](std::size_t first, std::size_t count, const Execution& part) {
    const TreeDeviations deviations(forest, sum, table, first, count, unmeasured(part));
    const std::vector<double> norms = bag_norms.of(deviations.terms, count * forest.width, part);
    for (std::size_t j = 0; j < norms.size(); ++j) {
      const double squares = deviations.squares[j];
      if (squares == 0) continue;
      // Each tree's product with itself adds to the norm however weak the covariances are. That is
      // the bias of finitely many trees.
      const double estimate = (norms[j] / squares - bags.total_variance()) / (trees - 1);
      const double tree_variance = squares * trees * trees / (trees - 1);
      result.values[first * forest.width + j] =
          deviations.units[j] *
          std::sqrt(tree_variance * posterior_variance(estimate, noise, most));
    }
  };
  const std::size_t most_rows = std::max<std::size_t>(bag_norms.most_columns() / forest.width, 1);
  for_each_portion(table.rows(), most_rows, execution, add_rows);
  return result;
}

}  // namespace urwald
