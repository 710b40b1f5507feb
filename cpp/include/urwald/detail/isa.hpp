#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace urwald::detail {

/// The instruction sets that kernels are compiled for. All give the same bits.
enum class Isa : std::uint8_t { baseline, avx2, avx512 };

inline constexpr std::array<std::string_view, 3> kIsaNames{"baseline", "avx2", "avx512"};

inline Isa best_isa() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2")) return Isa::baseline;
  const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  return wide ? Isa::avx512 : Isa::avx2;
#else
  return Isa::baseline;
#endif
}

/// The named instruction set, or the best below it that this processor has.
inline Isa isa_at_most(std::string_view name) {
  const auto* found = std::find(kIsaNames.begin(), kIsaNames.end(), name);
  if (found == kIsaNames.end()) {
    throw std::invalid_argument("URWALD_ISA must be baseline, avx2 or avx512, not '" +
                                std::string(name) + "'");
  }
  return std::min(static_cast<Isa>(found - kIsaNames.begin()), best_isa());
}

/// The instruction set in use: the best there is, unless URWALD_ISA or a test lowers it.
inline std::atomic<Isa>& active_isa() {
  static std::atomic<Isa> isa = [] {
    const char* forced = std::getenv("URWALD_ISA");  // NOLINT(concurrency-mt-unsafe)
    return forced != nullptr && *forced != '\0' ? isa_at_most(forced) : best_isa();
  }();
  return isa;
}

template <class Function>
Function* for_active_isa(Function* baseline, Function* avx2, Function* avx512) {
  const Isa isa = active_isa().load(std::memory_order_relaxed);
  if (isa == Isa::baseline) return baseline;
  return isa == Isa::avx2 ? avx2 : avx512;
}

}  // namespace urwald::detail

/// The active instruction set's copy of a function that each_isa.hpp has compiled.
#ifdef __x86_64__
#define URWALD_DISPATCH(...)                                                 \
  ::urwald::detail::for_active_isa(&::urwald::detail::baseline::__VA_ARGS__, \
                                   &::urwald::detail::avx2::__VA_ARGS__,     \
                                   &::urwald::detail::avx512::__VA_ARGS__)
#else
#define URWALD_DISPATCH(...) (&::urwald::detail::baseline::__VA_ARGS__)
#endif
