#pragma once

// Elementary functions of vectors (math.simd.hpp) for every instruction set.

#include <array>
#include <cmath>
#include <limits>

#include "urwald/detail/simd.hpp"

#define URWALD_KERNELS "urwald/detail/math.simd.hpp"
#include "urwald/detail/each_isa.hpp"
