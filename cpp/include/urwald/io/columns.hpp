#pragma once

// Long lists of numbers, in blocks. All numbers of a block have one width, so that coding them
// takes no branch that depends on the data. The length of a list is not a part of it.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/io/bit_reader.hpp"
#include "urwald/io/bit_writer.hpp"

namespace urwald::detail::io {

inline constexpr std::uint64_t kAnyNumber = std::uint64_t{1} << 32;
inline constexpr unsigned kHalvesBits = 53;  ///< Of twice a double that is below 2^52.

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
  for (std::size_t first = 0; first < count; first += kBlockSize) {
    in.block(std::min(kBlockSize, count - first), kMostBits, [&](std::size_t i, std::uint64_t n) {
      expect(n < bound, "an index is out of range");
      take(first + i, n);
    });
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
    in_halves ? out.block(block, size) : out.tops(doubles, size);
  }
}

/// Fills all of `reals`.
inline void read_reals(BitReader& in, std::vector<double>& reals) {
  for (std::size_t first = 0; first < reals.size(); first += kBlockSize) {
    const std::size_t size = std::min(kBlockSize, reals.size() - first);
    double* const out = &reals[first];
    if (in.flag()) {
      in.block(size, kHalvesBits, [out](std::size_t i, std::uint64_t n) { out[i] = halved(n); });
    } else {
      in.tops(size, [out](std::size_t i, std::uint64_t raw) { out[i] = bit_cast<double>(raw); });
    }
  }
}

}  // namespace urwald::detail::io
