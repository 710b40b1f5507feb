#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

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

}  // namespace urwald::detail

#define URWALD_KERNELS "urwald/split/rank_groups.simd.hpp"
#include "urwald/detail/each_isa.hpp"
