#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <vector>

#include "urwald/inspect/neighbors.hpp"

namespace urwald {
namespace detail {

/// Reorders `values`, which must not be empty.
inline double median_of(std::vector<double>& values) {
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::nth_element(values.begin(), middle, values.end());
  return values.size() % 2 == 1 ? *middle
                                : (*middle + *std::max_element(values.begin(), middle)) / 2;
}

/// Centres the scores of `rows` on their median, and divides them by a robust estimate of their
/// standard deviation: from the median deviation, or from the mean deviation if that is 0.
inline void standardise(std::vector<double>& scores, const std::vector<std::uint32_t>& rows) {
  if (rows.empty()) return;
  std::vector<double> values(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) values[i] = scores[rows[i]];
  const double centre = median_of(values);
  for (double& value : values) value = std::abs(value - centre);
  const double mean =
      std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(rows.size());
  const double median = median_of(values);
  const double spread = median > 0 ? 1.4826 * median : 1.2533 * mean;
  for (const std::uint32_t row : rows)
    scores[row] = spread > 0 ? (scores[row] - centre) / spread : 0;
}

}  // namespace detail

/// Breiman's outlier score of each training row: the reciprocal of the sum of its squared
/// proximities to the rows of its class, itself included, standardised within that class. Without
/// labels all rows are one class. A row of weight 0 scores NaN.
inline std::vector<double> outlier_scores(const Neighbors& neighbors,
                                          const Execution& execution = {}) {
  const Dataset& data = neighbors.training();
  const bool labelled = data.schema.task == Task::classification && !data.labels.empty();
  detail::require(!labelled || data.schema.outputs.size() == 1,
                  "outlier scores need one class for each row, and y has several outputs: leave y "
                  "out to score each row among all");
  const auto class_of = [&](std::size_t row) { return labelled ? data.labels[row] : 0; };

  std::vector<double> scores(neighbors.rows(), std::numeric_limits<double>::quiet_NaN());
  neighbors.for_each_row(nullptr, Closeness::proximity, 1, execution,
                         [&](std::size_t row, Span<detail::Entry> mates) {
                           double sum = 0;
                           for (const auto [other, proximity] : mates) {
                             sum += class_of(other) == class_of(row) ? proximity * proximity : 0;
                           }
                           if (sum > 0) scores[row] = 1 / sum;
                         });

  std::vector<std::vector<std::uint32_t>> classes(labelled ? data.schema.total_classes() : 1);
  for (std::uint32_t row = 0; row < scores.size(); ++row) {
    if (!std::isnan(scores[row])) classes[class_of(row)].push_back(row);
  }
  for (const std::vector<std::uint32_t>& rows : classes) detail::standardise(scores, rows);
  return scores;
}

}  // namespace urwald
