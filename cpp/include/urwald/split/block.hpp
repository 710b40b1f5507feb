#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "urwald/detail/buffer.hpp"
#include "urwald/split/search.hpp"

namespace urwald::detail {

/// Buckets of 2^shift ranks, except that the pivot has one to itself. Many columns have a value
/// that most rows share, and no bound could rule out a bucket that mixed it with others.
struct Buckets {
  int shift;  ///< Above 0, buckets hide cuts.
  std::int32_t pivot;
  std::uint32_t below;  ///< The number of the pivot's bucket.

  Buckets() = default;
  Buckets(std::int32_t low, std::int32_t pivot, int shift)
      : shift(shift), pivot(pivot), below((pivot - low + mask()) >> shift) {}

  std::uint32_t mask() const { return (1U << shift) - 1; }
  /// Where the first bucket starts, modulo 2^32.
  std::uint32_t origin() const { return pivot - (below << shift); }
  std::size_t up_to(std::int32_t high) const {
    return below + 1 + ((high - pivot + mask()) >> shift);
  }
};

/// Candidate cuts of one column, with the sums of the rows that each sends left.
template <class Sum>
struct Block {
  const RankColumn* column;
  const std::int32_t* thresholds;  ///< Padded with ranks that no row is above.
  Sum* sums;
  double* gains;
  std::size_t size;
  std::size_t stride;  ///< Of the sums: with the padding, and what is left of the first threshold.
  Buckets buckets;
  bool missing_left;

  /// One vector before the gains: the greatest of them in each lane.
  double* tops() const { return gains - kPadding / 2; }

  /// One statistic by threshold. Element -1 is that of the rows below column->low.
  Sum* left(std::size_t statistic) const { return sums + statistic * stride; }
};

/// One vector of a block's thresholds.
template <class Sum>
struct BlockPart {
  const std::int32_t* ranks;
  const std::int32_t* thresholds;
  Sum* sums;
  std::size_t stride;

  Sum* left(std::size_t statistic) const { return sums + statistic * stride; }
};

/// Work for a kernel that takes up to four items at once, to hide their latency behind each other.
template <class Item>
class Queue {
 public:
  Queue(Arena& arena, std::size_t most) : first_(arena.take<Item>(most)), end_(first_) {}

  void add(const Item& item) { *end_++ = item; }

  /// Calls `kernel(n, items)` on all, where `n()` is a constant.
  template <class Kernel>
  [[gnu::always_inline]] void run(const Kernel& kernel) const {
    const Item* next = first_;
    for (; end_ - next >= 4; next += 4) kernel(std::integral_constant<std::size_t, 4>{}, next);
    if (end_ - next == 3) kernel(std::integral_constant<std::size_t, 3>{}, next);
    if (end_ - next == 2) kernel(std::integral_constant<std::size_t, 2>{}, next);
    if (end_ - next == 1) kernel(std::integral_constant<std::size_t, 1>{}, next);
  }

 private:
  Item* first_;
  Item* end_;
};

/// The least weight that either side of a cut needs. Fractional weights leave a rounding error on
/// a side that is in truth empty.
inline double least_side(const LeafLimits& limits, bool whole, double weight, std::size_t rows) {
  const double nothing = 8 * std::numeric_limits<double>::epsilon() * weight;
  return std::max(limits.weight, whole ? static_cast<double>(limits.rows)
                                       : nothing * std::sqrt(static_cast<double>(rows)));
}

}  // namespace urwald::detail
