#pragma once

// A stream of bits, which fill each byte from its lowest.
//
//   bits(n)  a number in n bits
//   whole    k zeros, a one, and the k lower bits of (value + 1): short for small values
//   bytes    the length as a whole, zeros up to the next byte, and the bytes
//   block    numbers without the leading and trailing zeros that they all share
//   tops     64-bit words without the low bytes that are zero in all of them

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace urwald::detail::io {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "urwald needs a little-endian processor");

inline constexpr unsigned kMostBits = 56;  ///< What one 8-byte access holds at any bit offset.
inline constexpr unsigned kWidthBits = 6;
inline constexpr unsigned kDroppedBits = 3;
inline constexpr std::size_t kBlockSize = 32;

using Block = std::array<std::uint64_t, kBlockSize>;

template <class To, class From>
To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

constexpr std::uint64_t low_mask(unsigned count) { return (std::uint64_t{1} << count) - 1; }

}  // namespace urwald::detail::io
