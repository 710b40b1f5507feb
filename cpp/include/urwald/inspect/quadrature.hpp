#pragma once

#include <cstddef>
#include <vector>

namespace urwald::detail {

struct QuadraturePoint {
  double at = 0;
  double rest = 0;  ///< 1 - at.
  double weight = 0;
};

/// For x up to pi / 2, by its series: the C library's last bit depends on the processor.
inline double cosine(double x) {
  double sum = 1;
  for (int k = 22; k > 0; k -= 2) sum = 1 - sum * x * x / (k * (k - 1));
  return sum;
}

/// The Gauss-Legendre rule on [0, 1], which is exact for polynomials of degree below 2 * points.
inline std::vector<QuadraturePoint> gauss_legendre(std::size_t points) {
  constexpr double kPi = 3.141592653589793;
  constexpr int kNewtonSteps = 6;  // The first guess has two digits, and each step doubles them.
  const auto n = static_cast<double>(points);
  std::vector<QuadraturePoint> rule(points);
  for (std::size_t i = 0; 2 * i < points; ++i) {
    double x = cosine(kPi * (static_cast<double>(i) + 0.75) / (n + 0.5));
    double slope = 1;
    for (int step = 0; step < kNewtonSteps; ++step) {
      double value = x;  // Legendre's polynomials at x, by their recurrence.
      double lower = 1;
      for (std::size_t degree = 2; degree <= points; ++degree) {
        const auto k = static_cast<double>(degree);
        const double next = ((2 * k - 1) * x * value - (k - 1) * lower) / k;
        lower = value;
        value = next;
      }
      slope = n * (lower - x * value) / ((1 - x) * (1 + x));
      x -= value / slope;
    }
    const double weight = 1 / ((1 - x) * (1 + x) * slope * slope);
    rule[i] = {(1 - x) / 2, (1 + x) / 2, weight};
    rule[points - 1 - i] = {(1 + x) / 2, (1 - x) / 2, weight};
  }
  return rule;
}

}  // namespace urwald::detail
