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

#define URWALD_KERNELS "urwald/train/grower.simd.hpp"
#include "urwald/detail/each_isa.hpp"
