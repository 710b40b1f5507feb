// Compiles the file named by URWALD_KERNELS once for each instruction set:
//
//   #include "urwald/detail/simd.hpp"
//   #define URWALD_KERNELS "urwald/area/name.simd.hpp"
//   #include "urwald/detail/each_isa.hpp"
//   ... URWALD_DISPATCH(function)(arguments) ...
//
// A *.simd.hpp file has no include guard, opens no namespace and includes only other *.simd.hpp
// files. It lands in urwald::detail::{baseline, avx2, avx512} and sees URWALD_VECTOR_BYTES. (A
// template would not do: compilers choose how to compare vectors where they parse the code.)

namespace urwald::detail::baseline {
#define URWALD_VECTOR_BYTES 16
#include URWALD_KERNELS
#undef URWALD_VECTOR_BYTES
}  // namespace urwald::detail::baseline

#ifdef __x86_64__

URWALD_BEGIN_TARGET("avx2,bmi,bmi2,popcnt")
namespace urwald::detail::avx2 {
#define URWALD_VECTOR_BYTES 32
#include URWALD_KERNELS
#undef URWALD_VECTOR_BYTES
}  // namespace urwald::detail::avx2
URWALD_END_TARGET

URWALD_BEGIN_TARGET("avx512f,avx512dq,avx512bw,avx512vl,avx2,bmi,bmi2,popcnt")
namespace urwald::detail::avx512 {
#define URWALD_VECTOR_BYTES 64
#include URWALD_KERNELS
#undef URWALD_VECTOR_BYTES
}  // namespace urwald::detail::avx512
URWALD_END_TARGET

#endif

#undef URWALD_KERNELS
