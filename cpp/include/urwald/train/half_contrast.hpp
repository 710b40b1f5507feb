#pragma once

// An analysis of variance, between two halves of the rows and within them, of the answers of the
// trees that grew on each.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "urwald/detail/parallel.hpp"
#include "urwald/detail/span.hpp"
#include "urwald/model/forest.hpp"

namespace urwald::detail {

inline constexpr std::size_t kHalfTrees = 20;  ///< On both halves together.

/// The trees' answers for one row, as distances from the first. Tree i belongs to half i % 2.
struct HalfAnswers {
  std::array<double, kHalfTrees> values{};  ///< 0 where not given.
  std::uint32_t given = 0;                  ///< A bit for each tree.
  double origin = 0;
  double reach = 0;  ///< The greatest distance.

  void give(std::size_t tree, double value) {
    origin = given == 0 ? value : origin;
    given |= 1U << tree;
    values[tree] = value - origin;
    reach = std::max(reach, std::abs(values[tree]));
  }
};

/// The reach that one row in twenty exceeds, of those whose answers differ.
inline double wide_reach(const std::vector<HalfAnswers>& rows) {
  std::vector<double> reaches{std::numeric_limits<double>::min()};
  for (const HalfAnswers& row : rows) {
    if (row.reach > reaches[0]) reaches.push_back(row.reach);
  }
  const auto wide = reaches.end() - 1 - static_cast<std::ptrdiff_t>(reaches.size() / 20);
  std::nth_element(reaches.begin(), wide, reaches.end());
  return *wide;
}

/// The answers that one half gave for one row.
struct HalfMoments {
  double count = 0;
  double sum = 0;
  double squares = 0;

  /// With one tree's answer, times `scale`, added (`sign` 1) or taken away (-1).
  HalfMoments with(const HalfAnswers& row, std::size_t tree, double scale, double sign) const {
    const double value = row.values[tree] * scale;
    return {count + sign * (row.given >> tree & 1), sum + sign * value,
            squares + sign * value * value};
  }
};

/// A row's evenness (see VarianceRatio), from its few answers times `scale`, whose mean is given.
/// This is the squared variance over half the mean fourth power of the gap between two answers,
/// both estimated without bias, times 4.
inline double evenness_of(const HalfAnswers& row, double scale, double mean, double count) {
  double second = 0;
  double fourth = 0;
  for (std::size_t i = 0; i < kHalfTrees; ++i) {
    const double gap = (row.values[i] * scale - mean) * (row.given >> i & 1);
    second += gap * gap;
    fourth += gap * gap * gap * gap;
  }
  const double squared = second * second;
  return 4 * ((count * (count - 3) + 3) * squared - count * (count - 1) * fourth) /
         ((count - 2) * (count - 3) * (count * fourth + 3 * squared));
}

/// Sums over rows of two unbiased estimates, each row weighted by their precision.
struct HalfContrast {
  double between = 0;  ///< The variance of a half's mean, if it had endless trees.
  double within = 0;   ///< The variance of the trees of one half, times their evenness.

  void add(const HalfMoments& a, const HalfMoments& b, double evenness) {
    const double count = a.count + b.count;
    if (count < 3) return;
    // Over one denominator, in which a half without answers gives the row no weight.
    const double pairs = a.count * b.count;
    const double gap = a.sum * b.count - b.sum * a.count;
    const double scatter =
        pairs * (a.squares + b.squares) - a.sum * a.sum * b.count - b.sum * b.sum * a.count;
    const double unit = 1 / (count * count * (count - 2));
    between += (gap * gap * (count - 2) - scatter * count) * unit / 2;
    within += pairs * scatter * unit * evenness;
  }
};

/// The contrast without each pair of trees, one of either half, and last that of all trees.
using HalfContrasts = std::array<HalfContrast, kHalfTrees / 2 + 1>;

/// Rows beyond the `wide` reach are shrunk to it, so that a wild target does not outweigh the rest.
inline HalfContrasts contrast_rows(Span<const HalfAnswers> rows, double wide) {
  HalfContrasts sums;
  for (const HalfAnswers& row : rows) {
    if (row.reach == 0) continue;
    const double scale = 1 / std::max(row.reach, wide);
    HalfMoments a;
    HalfMoments b;
    for (std::size_t i = 0; i < kHalfTrees; i += 2) {
      a = a.with(row, i, scale, 1);
      b = b.with(row, i + 1, scale, 1);
    }
    const double count = a.count + b.count;
    if (count < 4) continue;
    const double evenness = evenness_of(row, scale, (a.sum + b.sum) / count, count);
    sums.back().add(a, b, evenness);
    for (std::size_t i = 0; i < kHalfTrees; i += 2) {
      sums[i / 2].add(a.with(row, i, scale, -1), b.with(row, i + 1, scale, -1), evenness);
    }
  }
  return sums;
}

/// The noise comes from leaving out trees, which allows for rows whose answers vary together.
inline VarianceRatio contrast_halves(const std::vector<HalfAnswers>& rows,
                                     const Execution& execution) {
  constexpr std::size_t kPairs = kHalfTrees / 2;
  constexpr std::size_t kBlock = 1024;
  constexpr VarianceRatio kAnything{0, 1};
  const double wide = wide_reach(rows);
  std::vector<HalfContrasts> blocks(pieces(rows.size(), kBlock));
  parallel_for(blocks.size(), execution, [&](std::size_t i, const Worker&) {
    blocks[i] =
        contrast_rows({&rows[i * kBlock], std::min(kBlock, rows.size() - i * kBlock)}, wide);
  });
  const auto ratio_of = [&](std::size_t i) {
    HalfContrast all;
    for (const HalfContrasts& block : blocks) {
      all.between += block[i].between;
      all.within += block[i].within;
    }
    return all.between / all.within;
  };
  const double ratio = ratio_of(kPairs);
  double squares = 0;
  for (std::size_t i = 0; i < kPairs; ++i) squares += (ratio_of(i) - ratio) * (ratio_of(i) - ratio);
  // The error is a sum over pairs of trees, which a jackknife counts twice.
  const double noise = std::sqrt(squares * (kPairs - 1) / kPairs / 2);
  return noise > 0 && noise < kAnything.noise ? VarianceRatio{ratio, noise} : kAnything;
}

}  // namespace urwald::detail
