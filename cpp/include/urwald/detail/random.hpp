#pragma once

#include <cstdint>

namespace urwald::detail {

/// A bijection that spreads every input bit over the output (the SplitMix64 finaliser).
constexpr std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9U;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EBU;
  return x ^ (x >> 31);
}

inline constexpr std::uint64_t kGoldenGamma = 0x9E3779B97F4A7C15U;

/// The seed of the `index`-th thing that belongs to `seed`: a forest's tree, a tree's bag.
constexpr std::uint64_t derive_seed(std::uint64_t seed, std::uint64_t index) {
  return scramble(scramble(seed + kGoldenGamma) + (index + 1) * kGoldenGamma);
}

/// Random numbers that are the same on every platform, which <random>'s distributions are not.
class Random {
 public:
  explicit constexpr Random(std::uint64_t seed) : state_(seed) {}

  constexpr std::uint64_t next() { return scramble(state_ += kGoldenGamma); }

  /// Uniform on 0 .. bound - 1, with a bias below 2^-32.
  constexpr std::uint32_t below(std::uint32_t bound) {
    return static_cast<std::uint32_t>((static_cast<__uint128_t>(next()) * bound) >> 64);
  }

  /// Uniform on [0, 1).
  constexpr double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }

 private:
  std::uint64_t state_;
};

}  // namespace urwald::detail
