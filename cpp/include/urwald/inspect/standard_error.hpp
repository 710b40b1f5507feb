#pragma once

// The infinitesimal jackknife for bagging (Efron 2014; Wager, Hastie and Efron 2014): the variance
// of the forest's answer is the sum, over the training rows, of the squared covariance between a
// tree's answer and how often the tree drew that row. With many rows that sum is mostly noise, so
// each estimate is weighed against the variance ratio that the fit measured (empirical Bayes).

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "urwald/data/table.hpp"
#include "urwald/detail/portion.hpp"
#include "urwald/detail/require.hpp"
#include "urwald/inspect/bag_matrix.hpp"
#include "urwald/inspect/bag_norms.hpp"
#include "urwald/inspect/tree_deviations.hpp"
#include "urwald/inspect/tree_sum.hpp"
#include "urwald/inspect/variance_posterior.hpp"
#include "urwald/model/forest.hpp"

namespace urwald {

struct StandardErrors {
  std::vector<double> values;  ///< rows x Forest::width.

  /// Whether the trees are too few to tell, both for the jackknife and for the fit to have measured
  /// its VarianceRatio. The values then rest on a ratio that is typical of other forests.
  bool rough = false;
};

namespace detail {

/// What to expect of the variance ratio, which is at most `most`, of a row with an evenness of 1.
inline VariancePrior prior_of(const VarianceRatio& usual, double most) {
  constexpr double kTypical = 0.09;  // Deep forests mostly have from 0.03 to 0.2.
  if (!usual.measured()) return VariancePrior::around(kTypical * most, kTypical * most, most);
  // A mean far below its own noise would claim more than was measured.
  const double mean = posterior_variance(usual.estimate, usual.noise, {2 * most});
  return VariancePrior::around(std::max(mean, usual.noise), usual.noise, most);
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
  const VariancePrior prior = prior_of(forest.variance_ratio, most);
  StandardErrors result{std::vector<double>(table.rows() * forest.width),
                        !forest.variance_ratio.measured() && noise > 0.2 * most};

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
      const double evenness = 4 / (3 + trees * deviations.fourths[j] / (squares * squares));
      // The mean of finitely many trees varies by itself, too.
      const double ratio = posterior_variance(estimate, noise, prior.times(evenness)) + 1 / trees;
      result.values[first * forest.width + j] =
          deviations.units[j] * std::sqrt(tree_variance * ratio);
    }
  };
  const std::size_t most_rows = std::max<std::size_t>(bag_norms.most_columns() / forest.width, 1);
  for_each_portion(table.rows(), most_rows, execution, add_rows);
  return result;
}

}  // namespace urwald
