#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "urwald/data/scale.hpp"
#include "urwald/detail/buffer.hpp"
#include "urwald/detail/lanes.hpp"
#include "urwald/detail/math.hpp"
#include "urwald/detail/parallel.hpp"
#include "urwald/detail/span.hpp"

namespace urwald::detail {

/// What one pass over a column shows.
struct Survey {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();
  bool whole = true;
  bool has_missing = false;

  void add(const Survey& other) {
    low = std::min(low, other.low);
    high = std::max(high, other.high);
    whole = whole && other.whole;
    has_missing = has_missing || other.has_missing;
  }

  /// Whether value - low can serve as the rank, which saves sorting the column.
  bool small_numbers() const {
    return low > high || (whole && high - low < 256 && std::abs(low) < 0x1p50);
  }
};

/// Arrays of ranks can be read up to the next multiple of this.
inline constexpr std::size_t kRankChunk = 64;

/// So many cells sort faster by comparing every pair.
inline constexpr std::size_t kFewCells = 256;

}  // namespace urwald::detail

#define URWALD_KERNELS "urwald/data/ranking.simd.hpp"
#include "urwald/detail/each_isa.hpp"

namespace urwald::detail {

/// Ranks one column after another. Each thread has its own.
class Ranker {
 public:
  /// Ranks cells that are padded to whole vectors with copies.
  Scale rank(Span<const double> cells, const Worker& worker) {
    cells_ = cells.data();
    const Span<Item> sorted = sort(cells, worker);
    double* const values = values_.reserve(sorted.size());
    finish_sorting(sorted, values);

    std::int32_t* const ranks = ranks_.reserve(cells.size() + kRankChunk);
    if (has_missing_) std::fill_n(ranks, cells.size(), -1);
    std::fill_n(ranks + cells.size(), kRankChunk, -1);
    std::int32_t rank = -1;
    double last = std::numeric_limits<double>::quiet_NaN();
    for (std::size_t i = 0; i < sorted.size(); ++i) {
      const double value = values[i] + 0.0;  // -0 is 0.
      rank += static_cast<std::int32_t>(value != last);
      values[rank] = last = value;
      ranks[static_cast<std::uint32_t>(sorted[i])] = rank;
    }
    return URWALD_DISPATCH(narrowest_scale)({values, static_cast<std::size_t>(rank + 1)});
  }

  /// Of the last column: each cell's rank, or -1 for a gap.
  const std::int32_t* ranks() const { return ranks_.data(); }
  bool has_missing() const { return has_missing_; }

 private:
  /// The leading bits of a cell's key in the upper half, and its row in the lower.
  using Item = std::uint64_t;
  static constexpr int kMostDigitBits = 11;

  double cell(Item item) const { return cells_[static_cast<std::uint32_t>(item)]; }

  /// Sorts the cells that are present by the 24 or 32 leading bits of their items.
  Span<Item> sort(Span<const double> cells, const Worker& worker) {
    Item* items = items_.reserve(cells.size());
    Item* spare = spare_.reserve(cells.size());
    const Survey seen = URWALD_DISPATCH(survey_cells)(cells);
    const std::uint32_t used = URWALD_DISPATCH(make_items)(cells, seen.low, seen.high, items);
    has_missing_ = seen.has_missing;
    std::size_t count = has_missing_ ? 0 : cells.size();
    for (std::size_t row = 0; has_missing_ && row < cells.size(); ++row) {
      items[count] = items[row];
      count += static_cast<std::size_t>(!std::isnan(cells[row]));
    }
    if (count <= kFewCells) {
      URWALD_DISPATCH(sort_few)({items, count}, spare);
      return {spare, count};
    }

    // A radix sort, which skips the low bits that whole numbers and floats leave 0.
    const int bits = 32 - __builtin_ctz(used | 1U << 31);
    const int most = count < 2048 ? 8 : kMostDigitBits;
    const int digits = (bits + most - 1) / most;
    for (int digit = 0; digit < digits; ++digit) {
      const int from = bits * digit / digits;
      worker.poll();
      sort_by_digit({items, count}, 64 - bits + from, bits * (digit + 1) / digits - from, spare);
      std::swap(items, spare);
    }
    return {items, count};
  }

  static void sort_by_digit(Span<const Item> items, int shift, int bits, Item* sorted) {
    std::array<std::uint32_t, 1 << kMostDigitBits> starts;
    const std::size_t mask = (std::size_t{1} << bits) - 1;
    std::fill_n(starts.begin(), mask + 1, 0);
    for (const Item item : items) ++starts[item >> shift & mask];
    std::exclusive_scan(starts.begin(), starts.begin() + mask + 1, starts.begin(), 0U);
    for (const Item item : items) sorted[starts[item >> shift & mask]++] = item;
  }

  /// Sorts what the leading bits have left out of order, and writes the items' values.
  void finish_sorting(Span<Item> items, double* values) const {
    const int unsorted_bits = items.size() <= kFewCells ? 40 : 32;
    for (std::size_t i = 0; i < items.size(); ++i) values[i] = cell(items[i]);
    for (std::size_t i = 1; i < items.size(); ++i) {
      if (values[i] >= values[i - 1]) continue;
      const auto tied = [&, own = items[i]](std::size_t at) {
        return (items[at] ^ own) >> unsorted_bits == 0;
      };
      std::size_t first = i;
      while (first > 0 && tied(first - 1)) --first;
      while (i < items.size() && tied(i)) ++i;
      std::sort(&items[first], items.data() + i, [&](Item a, Item b) { return cell(a) < cell(b); });
      for (; first < i; ++first) values[first] = cell(items[first]);
    }
  }

  const double* cells_ = nullptr;
  bool has_missing_ = false;
  Buffer<Item> items_;
  Buffer<Item> spare_;
  Buffer<double> values_;
  Buffer<std::int32_t> ranks_;
};

}  // namespace urwald::detail
