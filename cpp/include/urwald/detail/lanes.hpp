#pragma once

// The training kernels' vector operations (lanes.simd.hpp) for every instruction set.

#include <algorithm>
#include <array>
#include <cstdint>

#include "urwald/detail/simd.hpp"

/// Loops over a few vectors must be unrolled for the vectors to stay in registers.
#define URWALD_UNROLL _Pragma("GCC unroll 16")

namespace urwald::detail {

/// For each set of eight lanes, its members in ascending order, one in each byte.
inline constexpr std::array<std::uint64_t, 256> kChosenLanes = [] {
  std::array<std::uint64_t, 256> table{};
  for (unsigned set = 0; set < table.size(); ++set) {
    for (unsigned lane = 8; lane-- > 0;) {
      if ((set >> lane & 1) != 0) table[set] = table[set] << 8 | lane;
    }
  }
  return table;
}();

}  // namespace urwald::detail

#define URWALD_KERNELS "urwald/detail/lanes.simd.hpp"
#include "urwald/detail/each_isa.hpp"
