#pragma once

// An unbiased estimate of a variance can be negative, or nearly all noise. Its posterior mean is
// positive, stays with an estimate that is well above the noise, and else falls back on the prior.

#include <algorithm>
#include <cmath>
#include <vector>

#include "urwald/detail/math.hpp"
#include "urwald/inspect/quadrature.hpp"

namespace urwald::detail {

/// A gamma distribution of a variance, cut off at `most`. Its root e has a density in proportion to
/// e^power exp(-rate e²), so by default every standard error is equally likely.
struct VariancePrior {
  double most = 1;
  int power = 0;
  double rate = 0;

  /// Variances that differ by a bit over half of their `mean`, which is itself known up to `noise`.
  static VariancePrior around(double mean, double noise, double most) {
    const double spread = (1 + 4 * (noise / mean) * (noise / mean)) / 3;  // Variance over mean².
    const int power = std::max(static_cast<int>(std::rint(2 / spread)) - 1, 0);
    return {most, power, (power + 1) / (2 * mean)};
  }

  VariancePrior times(double factor) const { return {most, power, rate / factor}; }
};

/// The mean of the variance, given an estimate with normal noise of this standard deviation.
inline double posterior_variance(double estimate, double noise, const VariancePrior& prior) {
  static const std::vector<QuadraturePoint> rule = gauss_legendre(24);
  const double centre = estimate - prior.rate * noise * noise;
  const double peak = std::clamp(centre, 0.0, prior.most);
  if (noise == 0) return peak;
  // This far from the peak, the exponent below has fallen by 24.
  const double twice_fall = 48 * noise * noise;
  const double beyond = std::abs(centre - peak);
  const double reach = twice_fall / (std::sqrt(beyond * beyond + twice_fall) + beyond);
  const double low = std::sqrt(std::max(peak - reach, 0.0));
  const double high = std::sqrt(std::min(peak + reach, prior.most));
  double mass = 0;
  double moment = 0;
  for (const QuadraturePoint& point : rule) {
    const double error = low * point.rest + high * point.at;
    const double variance = error * error;
    const double exponent = (variance - peak) * (variance + peak - 2 * centre);
    const auto power = baseline::splat<baseline::Doubles>(-exponent / (2 * noise * noise));
    double density = point.weight * baseline::exp(power)[0];
    for (int i = 0; i < prior.power; ++i) density *= error;
    mass += density;
    moment += density * variance;
  }
  return mass > 0 ? moment / mass : peak;
}

}  // namespace urwald::detail
