#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

#include "urwald/data/packed_table.hpp"
#include "urwald/detail/lanes.hpp"
#include "urwald/detail/random.hpp"
#include "urwald/train/feature_source.hpp"
#include "urwald/train/frame.hpp"
#include "urwald/train/growth.hpp"
#include "urwald/train/sapling.hpp"

namespace urwald::detail {

/// Passes the features that have any of `bits` set in their field. FeatureDraw::take could not
/// inline it from inside an instruction set.
struct VaryingFeature {
  const char* bits;
  const Field* fields;

  bool operator()(std::uint32_t feature) const {
    const Field& field = fields[feature];
    return (load_word(bits + field.byte) >> field.shift & field.mask) != 0;
  }
};

}  // namespace urwald::detail

#define URWALD_KERNELS "urwald/train/grower.simd.hpp"
#include "urwald/detail/each_isa.hpp"
