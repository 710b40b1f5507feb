#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "urwald/detail/require.hpp"
#include "urwald/inspect/filled_table.hpp"

namespace urwald::detail {

/// What a column's gaps get at first, and the yardstick for later changes.
struct RoughFill {
  double value = 0;   ///< The weighted median, or the commonest level.
  double spread = 0;  ///< The mean of `distance` from there to the given cells.

  static double distance(const Feature& feature, double a, double b) {
    return feature.kind == FeatureKind::numeric ? std::abs(a - b) : double(a != b);
  }

  RoughFill() = default;

  /// Of column j. `weights` are by row, and empty if equal.
  RoughFill(const FilledTable& table, std::size_t j, const Feature& feature,
            const std::vector<double>& weights) {
    RowList rows = donors(table, j);
    require(!rows.empty(), "column ",
            feature.name.empty() ? std::to_string(j) : "'" + feature.name + "'",
            " of X has no finite value to learn from: drop it");
    const double* cells = table.column(j);
    const auto weight = [&](std::uint32_t row) { return weights.empty() ? 1 : weights[row]; };
    double total = 0;
    for (const std::uint32_t row : rows) total += weight(row);
    if (feature.kind == FeatureKind::numeric) {
      std::stable_sort(rows.begin(), rows.end(),
                       [&](auto a, auto b) { return cells[a] < cells[b]; });
      double below = 0;
      value = cells[*std::find_if(rows.begin(), rows.end() - 1,
                                  [&](auto row) { return (below += weight(row)) >= total / 2; })];
    } else {
      std::vector<double> levels(feature.levels.size());
      for (const std::uint32_t row : rows)
        levels[static_cast<std::size_t>(cells[row])] += weight(row);
      value = static_cast<double>(std::max_element(levels.begin(), levels.end()) - levels.begin());
    }
    for (const std::uint32_t row : rows) {
      spread += weight(row) / total * distance(feature, cells[row], value);
    }
  }
};

inline void fill_roughly(FilledTable& table, const std::vector<double>& rough) {
  for (std::size_t j = 0; j < table.columns(); ++j) {
    for (const std::uint32_t row : table.gaps[j]) table.column(j)[row] = rough[j];
  }
}

}  // namespace urwald::detail
