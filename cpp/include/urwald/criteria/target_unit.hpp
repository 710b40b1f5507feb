#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "urwald/data/dataset.hpp"

namespace urwald::detail {

/// What the numbers of a search stand for. Both are powers of two, so converting rounds nothing.
struct TargetUnit {
  double target = 1;      ///< What a target, or a leaf's value, of 1 stands for.
  int gain_exponent = 0;  ///< A gain of 1 stands for 2 to this power, which may be no double.

  double true_gain(double gain) const { return std::ldexp(gain, gain_exponent); }
  double search_gain(double gain) const { return std::ldexp(gain, -gain_exponent); }
};

/// The unit for a gain that grows as the targets to the power `degree`, 1 or 2. It keeps gains from
/// overflowing, and leaves the most room below the largest target.
inline TargetUnit target_unit(const Dataset& data, int degree) {
  const std::size_t outputs = data.schema.outputs.size();
  double largest = 0;
  for (std::size_t i = 0; i < data.values.size(); ++i) {
    if (!data.weights.empty() && data.weights[i / outputs] == 0) continue;
    largest = std::max(largest, std::abs(data.values[i]));
  }
  if (largest == 0) return {};
  const int exponent = std::max(std::ilogb(largest) - (degree == 1 ? 950 : 300), -1000);
  return {std::ldexp(1.0, exponent), degree * exponent};
}

}  // namespace urwald::detail
