#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#ifdef __x86_64__
#include <immintrin.h>
#endif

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

/// The remainder `crc` after `data` has followed it.
inline std::uint32_t crc_by_tables(std::uint32_t crc, std::string_view data) {
  static const CrcTables tables = make_crc_tables();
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
  return crc;
}

#ifdef __x86_64__
inline constexpr std::size_t kFoldStride = 64;

/// The same, for at least kFoldStride bytes. The first 64 bytes are multiplied by the remainder of
/// x^512 and added to the next 64, which keeps the remainder of the whole (Gopal et al. 2009).
[[gnu::target("pclmul")]] inline std::uint32_t crc_by_folding(std::uint32_t crc,
                                                              std::string_view data) {
  // The remainders of x^(512 - 32) and x^(512 + 32), for a lane's two halves, with reversed bits.
  const __m128i factors = _mm_set_epi64x(0x1C6E41596, 0x154442BD4);
  __m128i lanes[4];
  std::memcpy(lanes, data.data(), kFoldStride);
  lanes[0] ^= _mm_cvtsi32_si128(static_cast<int>(crc));
  for (data.remove_prefix(kFoldStride); data.size() >= kFoldStride;) {
#pragma GCC unroll 4
    for (__m128i& lane : lanes) {
      lane = _mm_clmulepi64_si128(lane, factors, 0x00) ^ _mm_clmulepi64_si128(lane, factors, 0x11) ^
             _mm_loadu_si128(reinterpret_cast<const __m128i*>(data.data()));
      data.remove_prefix(sizeof lane);
    }
  }
  return crc_by_tables(crc_by_tables(0, {reinterpret_cast<const char*>(lanes), kFoldStride}), data);
}
#endif

/// The CRC-32 of zlib and PNG, which the standard library lacks.
inline std::uint32_t crc32(std::string_view data) {
#ifdef __x86_64__
  if (data.size() >= kFoldStride && __builtin_cpu_supports("pclmul")) {
    return ~crc_by_folding(~0U, data);
  }
#endif
  return ~crc_by_tables(~0U, data);
}

}  // namespace urwald::detail::io
