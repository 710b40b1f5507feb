#pragma once

// The infinitesimal jackknife for bagging (Efron 2014; Wager, Hastie and Efron 2014): the variance
// of the forest's answer is the sum, over the training rows, of the squared covariance between a
// tree's answer and how often the tree drew that row.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/data/table.hpp"
#include "urwald/detail/parallel.hpp"
#include "urwald/detail/require.hpp"
#include "urwald/inspect/bag_matrix.hpp"
#include "urwald/inspect/quadrature.hpp"
#include "urwald/inspect/tree_sum.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/predict/leaf_finder.hpp"

namespace urwald {

/// Standard errors of one forest's answers. Making one draws every bag again, so keep it if there
/// are several tables. The forest must outlive it.
class Jackknife {
 public:
  explicit Jackknife(const Forest& forest, const Execution& execution = {})
      : forest_(checked(forest)), sum_(forest, "standard errors"), bags_(forest, execution) {}

  /// The Monte Carlo noise of a squared standard error, as a share of the largest value that it
  /// could have. It falls as 1 / trees. Well above 0.1, the results are little more than bounds.
  double noise_share() const { return noise() / bags_.most_variance_ratio(); }

  /// Of predict or predict_proba: rows x Forest::width.
  std::vector<double> standard_error(const Table& table, const Execution& execution = {}) const {
    detail::check_table(forest_, table);
    const std::size_t trees = forest_.trees.size();
    std::vector<double> result(table.rows() * forest_.width);
    const auto on_block = [&](detail::LeafFinder& block, const detail::Worker& worker) {
      const std::size_t rows = block.count();
      std::vector<NodeId> leaves(trees * rows);
      for (std::size_t tree = 0; tree < trees; ++tree) {
        worker.poll();
        block.find(*forest_.trees[tree], leaves.data() + tree * rows);
      }
      const std::size_t step = std::max<std::size_t>(kColumns / forest_.width, 1);
      for (std::size_t row = 0; row < rows; row += step) {
        estimate({leaves.data() + row, rows}, std::min(step, rows - row),
                 result.data() + (block.first() + row) * forest_.width, worker);
      }
    };
    const std::size_t most_rows = std::max<std::size_t>(kMostLeaves / trees, 1);
    detail::for_each_block(forest_, table, execution, most_rows, on_block);
    return result;
  }

 private:
  static constexpr std::size_t kMostLeaves = std::size_t{1} << 22;  // That a thread holds.
  static constexpr std::size_t kColumns = 128;                      // Answers at a time.

  static const Forest& checked(const Forest& forest) {
    detail::require(forest.trees.size() >= 3,
                    "standard errors need at least 3 trees, and are good ",
                    "with hundreds or thousands; this forest has ", forest.trees.size());
    return forest;
  }

  /// The standard deviation of the estimate of a variance, if the trees' variance is 1.
  double noise() const {
    return std::sqrt(2 * bags_.product_variance()) / static_cast<double>(forest_.trees.size() - 1);
  }

  /// `leaves` is trees x `rows`.
  void estimate(detail::Strided<const NodeId> leaves, std::size_t rows, double* out,
                const detail::Worker& worker) const {
    const std::size_t trees = forest_.trees.size();
    const std::size_t count = rows * forest_.width;
    detail::TiledMatrix terms(trees, count);
    std::vector<double> answers(count);
    for (std::size_t tree = 0; tree < trees; ++tree) {
      for (std::size_t row = 0; row < rows; ++row) {
        sum_.for_each_term(tree, leaves[tree][row], [&](std::uint32_t k, double term) {
          terms[tree][row * forest_.width + k] = term;
          answers[row * forest_.width + k] += term;
        });
      }
    }
    std::vector<double> spread(count);
    std::vector<double> own_products(count);
    for (std::size_t tree = 0; tree < trees; ++tree) {
      for (std::size_t i = 0; i < count; ++i) {
        const double deviation = terms[tree][i] -= sum_.weight(tree) * answers[i];
        spread[i] += deviation * deviation;
        own_products[i] += deviation * deviation * bags_.squares(tree);
      }
    }
    // A tree's product with itself adds to the sum of squared covariances however weak they are.
    // That is the bias of finitely many trees. `bessel` makes up for the two centrings.
    const std::vector<double> norms = bags_.squared_norms(terms, count, worker);
    const double bessel = static_cast<double>(trees) / static_cast<double>(trees - 1);
    for (std::size_t i = 0; i < count; ++i) {
      const double variance = bessel * bessel * (norms[i] - bessel * own_products[i]);
      const double tree_variance = bessel * static_cast<double>(trees) * spread[i];
      out[i] = tree_variance > 0 ? std::sqrt(tree_variance * denoise(variance / tree_variance)) : 0;
    }
  }

  /// An unbiased estimate can be negative, and 0 in its place would claim certainty. This is the
  /// mean of the variance given the estimate and its normal noise, if beforehand every possible
  /// standard error was equally likely. An estimate well above the noise hardly changes.
  double denoise(double estimate) const {
    constexpr double kReach = 6;  // Standard deviations.
    const double deviation = noise();
    const double peak = std::clamp(estimate, 0.0, bags_.most_variance_ratio());
    if (deviation == 0) return peak;
    const double low = std::sqrt(std::max(peak - kReach * deviation, 0.0));
    const double high = std::sqrt(std::min(peak + kReach * deviation, bags_.most_variance_ratio()));
    double mass = 0;
    double moment = 0;
    for (const detail::QuadraturePoint& point : rule_) {
      const double error = low * point.rest + high * point.at;
      const double variance = error * error;
      const double exponent = (variance - peak) * (variance + peak - 2 * estimate);
      const double density = point.weight * std::exp(-exponent / (2 * deviation * deviation));
      mass += density;
      moment += density * variance;
    }
    return mass > 0 ? moment / mass : peak;
  }

  const Forest& forest_;
  detail::TreeSum sum_;
  detail::BagMatrix bags_;
  std::vector<detail::QuadraturePoint> rule_ = detail::gauss_legendre(24);
};

/// How much predict or predict_proba would vary over training samples: rows x Forest::width.
inline std::vector<double> standard_error(const Forest& forest, const Table& table,
                                          const Execution& execution = {}) {
  return Jackknife(forest, execution).standard_error(table, execution);
}

}  // namespace urwald
