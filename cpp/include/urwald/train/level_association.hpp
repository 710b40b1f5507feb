#pragma once

// Another column can carry the effect of a level only if rows of one level resemble each other in
// it, as those of one postcode do in their latitude. Telling that takes no target.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "urwald/data/dataset.hpp"
#include "urwald/detail/parallel.hpp"
#include "urwald/detail/random.hpp"
#include "urwald/train/level_codes.hpp"

namespace urwald::detail {

/// A row, another of its level, and one of any level.
struct RowTriple {
  std::uint32_t row;
  std::uint32_t mate;
  std::uint32_t stranger;
};

/// A sample of the rows that have weight and an earlier row of their level.
inline std::vector<RowTriple> sample_triples(const Dataset& data, const LevelCodes& codes,
                                             std::size_t column) {
  constexpr std::size_t kMostTriples = 8192;
  constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();
  const LevelCodes::Range range = codes.columns()[column];
  std::vector<std::uint32_t> rows;
  for (std::uint32_t row = 0; row < data.table.rows(); ++row) {
    const bool has_level = codes.of_row(row)[column] < range.first + range.levels;
    if (has_level && (data.weights.empty() || data.weights[row] > 0)) rows.push_back(row);
  }
  Random random(column);
  const auto count = static_cast<std::uint32_t>(rows.size());
  std::vector<std::uint32_t> last(range.levels, kNone);
  std::vector<RowTriple> triples;
  for (const std::uint32_t row : rows) {
    std::uint32_t& mate = last[codes.of_row(row)[column] - range.first];
    if (mate != kNone && random.below(count) < kMostTriples)
      triples.push_back({row, mate, rows[random.below(count)]});
    mate = row;
  }
  return triples;
}

/// A sign test: whether in column j rows are closer to their mates than to strangers.
inline bool mates_are_closer(const Dataset& data, std::size_t j,
                             const std::vector<RowTriple>& triples) {
  constexpr double kStandardErrors = 3.5;
  const Feature& feature = data.schema.features[j];
  const auto distance = [&](double a, double b) {
    if (!feature.holds(a) || !feature.holds(b)) {
      return feature.holds(a) == feature.holds(b) ? 0 : std::numeric_limits<double>::infinity();
    }
    if (a == b) return 0.0;
    return feature.kind == FeatureKind::categorical ? 1 : std::abs(a - b);
  };
  double closer = 0;
  double further = 0;
  for (const auto [row, mate, stranger] : triples) {
    const double cell = data.table.at(row, j);
    const double to_mate = distance(cell, data.table.at(mate, j));
    const double to_stranger = distance(cell, data.table.at(stranger, j));
    closer += to_mate < to_stranger ? 1 : 0;
    further += to_mate > to_stranger ? 1 : 0;
  }
  return closer - further > kStandardErrors * std::sqrt(closer + further);
}

/// Whether no other column is associated with the levels of this one. False if the rows are too few
/// to tell, or the columns too many to try.
inline bool stands_alone(const Dataset& data, const LevelCodes& codes, std::size_t column,
                         const Worker& worker) {
  constexpr std::size_t kMostColumns = 256;
  constexpr std::size_t kLeastTriples = 500;
  if (data.table.columns() > kMostColumns) return false;
  const std::vector<RowTriple> triples = sample_triples(data, codes, column);
  if (triples.size() < kLeastTriples) return false;
  for (std::size_t j = 0; j < data.table.columns(); ++j) {
    worker.poll();
    if (j != codes.columns()[column].feature && mates_are_closer(data, j, triples)) return false;
  }
  return true;
}

}  // namespace urwald::detail
