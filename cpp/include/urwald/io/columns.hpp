#pragma once

// Long lists of numbers, in blocks. All numbers of a block have one width, so that coding them
// takes no branch that depends on the data. The length of a list is not a part of it.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "urwald/io/bits.hpp"

namespace urwald::detail::io {

inline constexpr std::uint64_t kAnyNumber = std::uint64_t{1} << 32;
inline constexpr unsigned kMantissaBits = 52;
inline constexpr unsigned kExponentBits = 11;
inline constexpr std::uint64_t kExponentBias = 1023;

/// Writes `number(0)`, `number(1)` and so on, which must fit into kMostBits.
template <class Number>
void write_numbers(BitWriter& out, std::size_t count, const Number& number) {
  Block block;
  for (std::size_t first = 0; first < count; first += kBlockSize) {
    const std::size_t size = std::min(kBlockSize, count - first);
    for (std::size_t i = 0; i < size; ++i) block[i] = number(first + i);
    out.block(block, size);
  }
}

/// Calls `take(i, number)` for each in turn, and throws at one that is not below `bound`.
template <class Take>
void read_numbers(BitReader& in, std::size_t count, std::uint64_t bound, const Take& take) {
  Block block;
  for (std::size_t first = 0; first < count; first += kBlockSize) {
    const std::size_t size = std::min(kBlockSize, count - first);
    in.block(block, size);
    for (std::size_t i = 0; i < size; ++i) {
      expect(block[i] < bound, "an index is out of range");
      take(first + i, block[i]);
    }
  }
}

inline double halved(std::uint64_t halves) {
  return static_cast<double>(static_cast<std::int64_t>(halves)) / 2;
}

/// Counts, and thresholds between integers, are whole numbers of halves. Says if all of these are.
inline bool count_halves(const Block& doubles, std::size_t size, Block& halves) {
  for (std::size_t i = 0; i < size; ++i) {
    // Compared as bits, every negative number and every NaN is too large as well.
    if (doubles[i] >= bit_cast<std::uint64_t>(0x1p52)) return false;
    halves[i] = static_cast<std::int64_t>(2 * bit_cast<double>(doubles[i]));
    if (bit_cast<std::uint64_t>(halved(halves[i])) != doubles[i]) return false;
  }
  return true;
}

/// A double's exponent, with 0, -1, 1, -2 ... as 0, 1, 2, 3 ..., and below it the sign.
inline std::uint64_t head_of(std::uint64_t raw) {
  const std::uint64_t power = (raw >> kMantissaBits) - kExponentBias;
  const std::uint64_t negative = power >> (kExponentBits - 1) & 1;
  return ((2 * power ^ -negative) & low_mask(kExponentBits)) << 1 | raw >> 63;
}

inline double real_of(std::uint64_t head, std::uint64_t mantissa) {
  const std::uint64_t power = head >> 2 ^ -(head >> 1 & 1);
  const std::uint64_t exponent = (power + kExponentBias) & low_mask(kExponentBits);
  return bit_cast<double>(head << 63 | exponent << kMantissaBits | mantissa);
}

/// Writes `real(0)`, `real(1)` and so on, keeping every bit.
template <class Real>
void write_reals(BitWriter& out, std::size_t count, const Real& real) {
  Block doubles;
  Block block;
  for (std::size_t first = 0; first < count; first += kBlockSize) {
    const std::size_t size = std::min(kBlockSize, count - first);
    for (std::size_t i = 0; i < size; ++i) {
      doubles[i] = bit_cast<std::uint64_t, double>(real(first + i));
    }
    const bool in_halves = count_halves(doubles, size, block);
    out.flag(in_halves);
    if (!in_halves) {
      for (std::size_t i = 0; i < size; ++i) block[i] = head_of(doubles[i]);
      out.block(block, size);
      for (std::size_t i = 0; i < size; ++i) block[i] = doubles[i] & low_mask(kMantissaBits);
    }
    out.block(block, size);
  }
}

/// Calls `take(i, real)` for each in turn.
template <class Take>
void read_reals(BitReader& in, std::size_t count, const Take& take) {
  Block heads;
  Block block;
  for (std::size_t first = 0; first < count; first += kBlockSize) {
    const std::size_t size = std::min(kBlockSize, count - first);
    if (in.flag()) {
      in.block(block, size, kMantissaBits + 1);
      for (std::size_t i = 0; i < size; ++i) take(first + i, halved(block[i]));
    } else {
      in.block(heads, size, kExponentBits + 1);
      in.block(block, size, kMantissaBits);
      for (std::size_t i = 0; i < size; ++i) take(first + i, real_of(heads[i], block[i]));
    }
  }
}

}  // namespace urwald::detail::io
