#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "urwald/detail/buffer.hpp"
#include "urwald/detail/lanes.hpp"
#include "urwald/split/search.hpp"

namespace urwald::detail {

/// A node's rows in the order of one column, without a sort. Rows of equal rank form a group, and
/// groups are numbered by ascending rank, that of the gaps last. Some groups may be empty.
struct RankGroups {
  std::size_t size = 0;
  Buffer<std::int32_t> of_row;
  bool by_offset = false;  ///< A group's number is its rank less the column's lowest.

  Buffer<std::uint64_t> bitmap;  // Scratch space.
  Buffer<std::int32_t> below;
};

/// Lists the rows group by group in `order`, and gives the place at which each group `ends` there.
inline void order_by_group(const RankGroups& groups, std::size_t rows,
                           std::vector<std::uint32_t>& order, std::vector<std::uint32_t>& ends) {
  const std::int32_t* const group = groups.of_row.data();
  ends.assign(groups.size + 1, 0);
  for (std::size_t i = 0; i < rows; ++i) ++ends[group[i] + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  order.resize(rows);
  for (std::uint32_t i = 0; i < rows; ++i) order[ends[group[i]]++] = i;
}

}  // namespace urwald::detail

#define URWALD_KERNELS "urwald/split/rank_groups.simd.hpp"
#include "urwald/detail/each_isa.hpp"
