#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/limits.hpp"
#include "urwald/model/sampling_plan.hpp"

namespace urwald::detail {

/// Multiplies each of `weights` that is above 0 by `factor(row)`, and scales the largest to 1.
template <class Factor>
void multiply_weights(std::vector<double>& weights, const Factor& factor) {
  constexpr double kLeast = 1e-60;  // Gains multiply weights, and must not underflow.
  double largest = 0;
  for (std::size_t row = 0; row < weights.size(); ++row) {
    if (weights[row] > 0) largest = std::max(largest, weights[row] * factor(row));
  }
  for (std::size_t row = 0; row < weights.size(); ++row) {
    if (weights[row] > 0) weights[row] = std::max(weights[row] * factor(row) / largest, kLeast);
  }
}

/// Sample weight times class weight by row, the largest being 1; empty if the plan has neither.
inline std::vector<double> row_weights(const SamplingPlan& plan) {
  if (plan.sample_weights.empty() && plan.class_weights.empty()) return {};
  std::vector<double> weights(plan.rows);
  for (std::size_t row = 0; row < plan.rows; ++row) weights[row] = plan.takes_part(row) ? 1 : 0;
  if (!plan.sample_weights.empty()) {
    multiply_weights(weights, [&](std::size_t row) { return plan.sample_weights[row]; });
  }
  if (!plan.class_weights.empty()) {
    multiply_weights(weights,
                     [&](std::size_t row) { return plan.class_weights[plan.labels[row]]; });
  }
  return weights;
}

/// The least whole numbers in the proportions of `weights`, up to rounding; empty if there are
/// none with a modest common denominator and a sum that can be counted like rows.
inline std::vector<std::uint32_t> whole_multiples(const std::vector<double>& weights) {
  constexpr double kMostForLeast = 1000;
  const auto is_whole = [](double x) { return std::abs(x - std::rint(x)) <= 2e-15 * x; };
  double least = 1;
  for (const double weight : weights) least = weight > 0 ? std::min(least, weight) : least;

  double scale = 1;
  double total = 0;
  for (const double weight : weights) {
    const double step = scale;
    while (!is_whole(weight / least * scale)) {
      scale += step;
      if (scale > kMostForLeast) return {};
    }
    total += weight / least;
  }
  if (total * scale > static_cast<double>(kMaxRows)) return {};

  std::vector<std::uint32_t> multiples(weights.size());
  for (std::size_t row = 0; row < weights.size(); ++row) {
    multiples[row] = static_cast<std::uint32_t>(std::rint(weights[row] / least * scale));
  }
  return multiples;
}

}  // namespace urwald::detail
