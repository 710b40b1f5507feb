#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numeric>
#include <utility>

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

}  // namespace urwald::detail

#define URWALD_KERNELS "urwald/data/ranking.simd.hpp"
#include "urwald/detail/each_isa.hpp"

namespace urwald::detail {

/// Ranks one column after another. Each thread has its own.
class Ranker {
 public:
  /// Room for the next column's cells.
  double* cells(std::size_t count) { return cells_.reserve(count_ = count); }

  /// Writes each cell's rank, or -1 for a gap.
  Scale rank(std::int32_t* ranks, const Worker& worker) {
    const Span<const Item> sorted = count_ <= kFewCells ? sort_few() : sort_many(worker);
    std::fill_n(ranks, count_, -1);
    double* const values = values_.reserve(sorted.size());
    std::int32_t rank = -1;
    double last = std::numeric_limits<double>::quiet_NaN();
    for (const Item item : sorted) {
      const double value = cell(item);
      rank += static_cast<std::int32_t>(value != last);
      values[rank] = last = value;
      ranks[static_cast<std::uint32_t>(item)] = rank;
    }
    return Scale({values, static_cast<std::size_t>(rank + 1)});
  }

 private:
  /// The leading bits of a cell's key in the upper half, and its row in the lower.
  using Item = std::uint64_t;
  static constexpr std::size_t kFewCells = 200;
  static constexpr int kDigitBits = 11;

  double cell(Item item) const { return cells_.data()[static_cast<std::uint32_t>(item)]; }

  /// Unsigned numbers in the order of the doubles.
  static std::uint64_t key(double value) {
    std::int64_t bits = 0;
    value += 0.0;  // -0 is 0.
    std::memcpy(&bits, &value, sizeof bits);
    return static_cast<std::uint64_t>(bits ^
                                      ((bits >> 63) | std::numeric_limits<std::int64_t>::min()));
  }

  Span<const Item> sort_few() {
    Item* const sorted = items_.reserve(count_);
    std::uint64_t* const smaller = spare_.reserve(count_);
    URWALD_DISPATCH(count_smaller)(cells_.data(), count_, smaller);
    std::array<std::uint8_t, kFewCells> equal{};
    std::size_t present = 0;
    for (std::size_t row = 0; row < count_; ++row) {
      if (std::isnan(cell(row))) continue;
      sorted[smaller[row] + equal[smaller[row]]++] = row;
      ++present;
    }
    return {sorted, present};
  }

  /// A radix sort on the 32 leading bits in which keys differ, then what little it leaves tied.
  Span<const Item> sort_many(const Worker& worker) {
    std::uint64_t low = std::numeric_limits<std::uint64_t>::max();
    std::uint64_t high = 0;
    Item* items = items_.reserve(count_);
    Item* spare = spare_.reserve(count_);
    std::size_t present = 0;
    for (std::size_t row = 0; row < count_; ++row) {
      if (std::isnan(cell(row))) continue;
      spare[present] = key(cell(row));
      low = std::min(low, spare[present]);
      high = std::max(high, spare[present]);
      items[present++] = row;
    }
    if (low >= high) return {items, present};
    const int spread = __builtin_clzll(high - low);
    const int digits = present < 4096 ? 2 : 3;
    for (std::size_t i = 0; i < present; ++i) items[i] |= (spare[i] - low) << spread >> 32 << 32;
    for (int digit = digits; digit > 0; --digit) {
      worker.poll();
      sort_by_digit({items, present}, std::max(32, 64 - digit * kDigitBits), spare);
      std::swap(items, spare);
    }
    sort_ties({items, present}, std::max(32, 64 - digits * kDigitBits));
    return {items, present};
  }

  static void sort_by_digit(Span<const Item> items, int shift, Item* sorted) {
    std::array<std::uint32_t, 1 << kDigitBits> starts{};
    for (const Item item : items) ++starts[(item >> shift) % starts.size()];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (const Item item : items) sorted[starts[(item >> shift) % starts.size()]++] = item;
  }

  void sort_ties(Span<Item> items, int shift) const {
    const auto by_value = [this](Item a, Item b) { return cell(a) < cell(b); };
    for (Item* at = items.begin() + 1; at < items.end(); ++at) {
      if (!by_value(at[0], at[-1])) continue;
      const auto tied = [prefix = *at >> shift, shift](Item item) {
        return item >> shift == prefix;
      };
      Item* first = at;
      while (first != items.begin() && tied(first[-1])) --first;
      at = std::find_if_not(at, items.end(), tied);
      std::sort(first, at, by_value);
    }
  }

  std::size_t count_ = 0;
  Buffer<double> cells_;
  Buffer<double> values_;
  Buffer<Item> items_;
  Buffer<Item> spare_;
};

}  // namespace urwald::detail
