#pragma once

// The codes that every section is written in. Bits fill each byte from its lowest.
//
//   bits(n)  a number in n bits
//   whole    k zeros, a one, and the k lower bits of (value + 1): short for small values
//   real     any double: the sign, the exponent as a whole, and the mantissa without its
//            trailing zeros, which shortens integers and values that came from float32
//   bytes    the length as a whole, zeros up to the next byte, and the bytes

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "urwald/io/format_error.hpp"

namespace urwald::detail::io {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "urwald needs a little-endian processor");

inline constexpr unsigned kMostBits = 56;  ///< What one 8-byte access holds at any bit offset.
inline constexpr unsigned kMantissaBits = 52;
inline constexpr unsigned kLengthBits = 6;
inline constexpr std::uint64_t kExponentBias = 1023;
inline constexpr std::uint64_t kExponentMask = 2047;

template <class To, class From>
To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

constexpr std::uint64_t low_mask(unsigned count) { return (std::uint64_t{1} << count) - 1; }

/// The bits that it takes to write any index below `count`.
constexpr unsigned index_bits(std::uint64_t count) {
  return count <= 1 ? 0 : 64 - __builtin_clzll(count - 1);
}

class BitWriter {
 public:
  explicit BitWriter(std::size_t expected_bytes = 64) : buffer_(expected_bytes, '\0') {}

  /// `value` must fit into `count` bits, at most kMostBits.
  [[gnu::always_inline]] void bits(std::uint64_t value, unsigned count) {
    if (size_ + sizeof pending_ > buffer_.size()) buffer_.resize(2 * size_ + sizeof pending_);
    const std::uint64_t word = pending_ | value << filled_;
    const unsigned total = filled_ + count;
    char* const at = buffer_.data() + size_;
    size_ += total / 8;
    filled_ = total % 8;
    pending_ = word >> (total & ~7U);
    std::memcpy(at, &word, sizeof word);
  }

  [[gnu::always_inline]] void flag(bool value) { bits(value ? 1 : 0, 1); }

  void word(std::uint64_t value) {
    bits(value & low_mask(32), 32);
    bits(value >> 32, 32);
  }

  /// `value` must be below 2^55.
  [[gnu::always_inline]] void whole(std::uint64_t value) {
    const unsigned zeros = 63 - __builtin_clzll(value + 1);
    const std::uint64_t tail = ((value + 1) & low_mask(zeros)) << 1 | 1;
    if (2 * zeros < kMostBits) return bits(tail << zeros, 2 * zeros + 1);
    bits(0, zeros);
    bits(tail, zeros + 1);
  }

  [[gnu::always_inline]] void real(double value) {
    const auto raw = bit_cast<std::uint64_t>(value);
    const std::uint64_t exponent = raw >> kMantissaBits & kExponentMask;
    const auto power = static_cast<std::int64_t>(exponent - kExponentBias);
    const unsigned dropped = __builtin_ctzll(raw | std::uint64_t{1} << kMantissaBits);
    bits(raw >> 63 | (kMantissaBits - dropped) << 1, 1 + kLengthBits);
    whole(static_cast<std::uint64_t>(2 * power ^ power >> 63));  // 0, -1, 1, -2 as 0, 1, 2, 3
    bits((raw & low_mask(kMantissaBits)) >> dropped, kMantissaBits - dropped);
  }

  void bytes(std::string_view text) {
    whole(text.size());
    bits(0, -filled_ % 8);
    buffer_.resize(size_);
    buffer_ += text;
    size_ = buffer_.size();
  }

  std::string finish() && {
    bits(0, -filled_ % 8);
    buffer_.resize(size_);
    return std::move(buffer_);
  }

 private:
  std::string buffer_;
  std::size_t size_ = 0;       ///< Complete bytes.
  std::uint64_t pending_ = 0;  ///< The `filled_` bits after them.
  unsigned filled_ = 0;
};

/// Reads what BitWriter wrote, and throws rather than pass the end.
class BitReader {
 public:
  explicit BitReader(std::string_view data) : data_(data) {}

  std::uint64_t bits_left() const { return 8 * std::uint64_t{data_.size()} - position_; }

  [[gnu::always_inline]] std::uint64_t bits(unsigned count) {
    const std::uint64_t value = peek() & low_mask(count);
    skip(count);
    return value;
  }

  [[gnu::always_inline]] bool flag() { return bits(1) != 0; }

  std::uint64_t word() {
    const std::uint64_t low = bits(32);
    return low | bits(32) << 32;
  }

  [[gnu::always_inline]] std::uint64_t whole() {
    const std::uint64_t next = peek();
    const unsigned zeros = __builtin_ctzll(next | std::uint64_t{1} << kMostBits);
    if (2 * zeros < kMostBits) {
      skip(2 * zeros + 1);
      return (next >> (zeros + 1) & low_mask(zeros)) + low_mask(zeros);
    }
    skip(zeros + 1);
    expect(zeros < kMostBits, "a number is too large");
    return bits(zeros) + low_mask(zeros);
  }

  /// The length of a list whose items after the first take at least `item_bits` each, so that it
  /// is safe to allocate.
  std::size_t length(unsigned item_bits) {
    const std::uint64_t count = whole();
    expect(count <= bits_left() / item_bits + 1, "a list is longer than its section");
    return count;
  }

  [[gnu::always_inline]] double real() {
    const std::uint64_t head = bits(1 + kLengthBits);
    const auto kept = static_cast<unsigned>(head >> 1);
    const std::uint64_t folded = whole();
    const std::uint64_t exponent = (folded >> 1 ^ -(folded & 1)) + kExponentBias;
    expect(kept <= kMantissaBits && exponent <= kExponentMask, "a number is malformed");
    return bit_cast<double>(head << 63 | exponent << kMantissaBits |
                            bits(kept) << (kMantissaBits - kept));
  }

  std::string_view bytes() {
    const std::size_t size = length(8);
    skip(bits_left() % 8);
    const std::string_view text = data_.substr(position_ / 8, size);
    skip(8 * size);
    return text;
  }

 private:
  [[gnu::always_inline]] std::uint64_t peek() const {
    const std::size_t at = position_ / 8;
    std::uint64_t word = 0;
    if (at + sizeof word > data_.size()) return last_bytes(data_.substr(at)) >> position_ % 8;
    std::memcpy(&word, data_.data() + at, sizeof word);
    return word >> position_ % 8;
  }

  [[gnu::cold]] static std::uint64_t last_bytes(std::string_view rest) {
    std::uint64_t word = 0;
    rest.copy(reinterpret_cast<char*>(&word), sizeof word);
    return word;
  }

  [[gnu::always_inline]] void skip(std::uint64_t count) {
    expect(count <= bits_left(), "a section ends early");
    position_ += count;
  }

  std::string_view data_;
  std::uint64_t position_ = 0;
};

}  // namespace urwald::detail::io
