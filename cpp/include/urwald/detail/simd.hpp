#pragma once

// The vector layer (vector.simd.hpp) for every instruction set; see each_isa.hpp for its use.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "urwald/detail/isa.hpp"

#define URWALD_PRAGMA(...) _Pragma(#__VA_ARGS__)
#ifdef __clang__
#define URWALD_BEGIN_TARGET(features) \
  URWALD_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define URWALD_END_TARGET URWALD_PRAGMA(clang attribute pop)
#else
#define URWALD_BEGIN_TARGET(features) \
  URWALD_PRAGMA(GCC push_options) URWALD_PRAGMA(GCC target(features))
#define URWALD_END_TARGET URWALD_PRAGMA(GCC pop_options)
#endif

#define URWALD_KERNELS "urwald/detail/vector.simd.hpp"
#include "urwald/detail/each_isa.hpp"
