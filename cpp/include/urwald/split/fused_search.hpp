#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <type_traits>
#include <utility>
#include <vector>

#include "urwald/criteria/criterion.hpp"
#include "urwald/detail/buffer.hpp"
#include "urwald/detail/lanes.hpp"
#include "urwald/detail/math.hpp"
#include "urwald/split/block.hpp"
#include "urwald/split/search.hpp"

namespace urwald::detail {

/// What a fused search has to know before its first node.
struct FusedSetup {
  Fused criterion = Fused::gini;
  bool whole_weights = true;
  std::size_t classes = 0;
  std::size_t rows = 0;  ///< Of the largest node.
  bool counted = false;  ///< Whether a leaf needs more than one row.
};

}  // namespace urwald::detail

#define URWALD_KERNELS "urwald/split/fused_search.simd.hpp"
#include "urwald/detail/each_isa.hpp"
