#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace urwald::detail::io {

inline constexpr std::size_t kCrcStride = 16;
using CrcTables = std::array<std::array<std::uint32_t, 256>, kCrcStride>;

/// Table k holds the remainder of each byte followed by k zero bytes.
inline CrcTables make_crc_tables() {
  constexpr std::uint32_t kPolynomial = 0xEDB88320;
  CrcTables tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t remainder = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) remainder = remainder >> 1 ^ (remainder & 1) * kPolynomial;
      table[byte] = remainder;
    }
  }
  return tables;
}

/// The CRC-32 of zlib and PNG, which the standard library lacks.
inline std::uint32_t crc32(std::string_view data) {
  static const CrcTables tables = make_crc_tables();
  std::uint32_t crc = ~0U;
  for (; data.size() >= kCrcStride; data.remove_prefix(kCrcStride)) {
    std::array<std::uint32_t, kCrcStride / 4> words{};
    std::memcpy(words.data(), data.data(), kCrcStride);
    words[0] ^= crc;
    crc = 0;
    // From the back, so that only the last four look-ups wait for the previous round.
#pragma GCC unroll 16
    for (std::size_t zeros = 0; zeros < kCrcStride; ++zeros) {
      const std::size_t at = kCrcStride - 1 - zeros;
      crc ^= tables[zeros][words[at / 4] >> 8 * (at % 4) & 0xFF];
    }
  }
  for (const char byte : data) crc = crc >> 8 ^ tables[0][(crc ^ byte) & 0xFF];
  return ~crc;
}

}  // namespace urwald::detail::io
