#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "urwald/criteria/objective.hpp"
#include "urwald/data/dataset.hpp"

namespace urwald::detail {

/// How much each row moves the leaf value of the whole dataset, row by row and to first order. The
/// mean of this over some rows tells how their own leaf value differs from the whole's, so it can
/// stand in for the target where the leaf value estimates something else, such as an uplift.
inline std::vector<double> influences(const Objective& objective, const Dataset& data) {
  const std::size_t rows = data.table.rows();
  const std::size_t channels = kFirstStatistic + objective.width;
  const auto addend = [&](std::size_t row, std::size_t channel) {
    if (channel < kFirstStatistic) return 1.;
    return objective.statistics[row * objective.width + channel - kFirstStatistic];
  };
  std::vector<double> sums(channels);
  std::vector<double> sizes(channels);
  for (std::size_t row = 0; row < rows; ++row) {
    const double weight = data.weights.empty() ? 1 : data.weights[row];
    for (std::size_t c = 0; c < channels; ++c) {
      sums[c] += weight * addend(row, c);
      sizes[c] += weight * std::abs(addend(row, c));
    }
  }
  std::vector<std::uint32_t> statistics(objective.width);
  std::iota(statistics.begin(), statistics.end(), 0);
  const std::uint32_t ends[] = {0, static_cast<std::uint32_t>(objective.width)};
  const std::unique_ptr<Scorer> scorer = objective.make_scorer();
  const auto leaf_with = [&](std::size_t channel, double change) {
    std::vector<double> moved = sums;
    moved[channel] += change;
    std::vector<double> values(objective.leaf_width);
    scorer->leaf({moved.data(), statistics, ends}, values.data());
    return values;
  };

  std::vector<double> result(rows * objective.leaf_width);
  for (std::size_t c = 0; c < channels; ++c) {
    const double step = 1e-5 * sizes[c];
    const std::vector<double> up = leaf_with(c, step);
    const std::vector<double> down = leaf_with(c, -step);
    for (std::size_t k = 0; k < objective.leaf_width; ++k) {
      const double slope = (up[k] - down[k]) / (2 * step) * sums[kWeightChannel];
      if (!std::isfinite(slope) || slope == 0) continue;
      for (std::size_t row = 0; row < rows; ++row) {
        result[row * objective.leaf_width + k] += slope * addend(row, c);
      }
    }
  }
  return result;
}

}  // namespace urwald::detail
