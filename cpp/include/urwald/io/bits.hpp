#pragma once

// A stream of bits, which fill each byte from its lowest.
//
//   bits(n)  a number in n bits
//   whole    k zeros, a one, and the k lower bits of (value + 1): short for small values
//   bytes    the length as a whole, zeros up to the next byte, and the bytes
//   block    numbers without the leading and trailing zeros that they all share

#include <array>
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
inline constexpr unsigned kWidthBits = 6;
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

class BitWriter {
 public:
  explicit BitWriter(std::size_t expected_bytes = 64) : buffer_(expected_bytes, '\0') {}

  /// `value` must fit into `count` bits, at most kMostBits.
  void bits(std::uint64_t value, unsigned count) { put(&value, 1, 0, count); }

  void flag(bool value) { bits(value ? 1 : 0, 1); }

  void word(std::uint64_t value) {
    bits(value & low_mask(32), 32);
    bits(value >> 32, 32);
  }

  /// `value` must be below 2^55.
  void whole(std::uint64_t value) {
    const unsigned zeros = 63 - __builtin_clzll(value + 1);
    bits(0, zeros);
    bits(((value + 1) & low_mask(zeros)) << 1 | 1, zeros + 1);
  }

  void bytes(std::string_view text) {
    whole(text.size());
    bits(0, -filled_ % 8);
    buffer_.resize(size_);
    buffer_ += text;
    size_ = buffer_.size();
  }

  /// The values must fit into kMostBits.
  void block(const Block& values, std::size_t count) {
    std::uint64_t any = 0;
    for (std::size_t i = 0; i < count; ++i) any |= values[i];
    const unsigned shift = any == 0 ? 0 : __builtin_ctzll(any);
    const unsigned width = any == 0 ? 0 : 64 - __builtin_clzll(any) - shift;
    bits(shift | width << kWidthBits, 2 * kWidthBits);
    if (width > 0) put(values.data(), count, shift, width);
  }

  std::string finish() && {
    bits(0, -filled_ % 8);
    buffer_.resize(size_);
    return std::move(buffer_);
  }

 private:
  void put(const std::uint64_t* values, std::size_t count, unsigned shift, unsigned width) {
    const std::size_t room = size_ + (count + 1) * sizeof pending_;
    if (room > buffer_.size()) buffer_.resize(room + size_);
    // Locals, since a store through char* would force the members out of their registers.
    char* at = buffer_.data() + size_;
    std::uint64_t pending = pending_;
    unsigned filled = filled_;
    for (std::size_t i = 0; i < count; ++i) {
      pending |= values[i] >> shift << filled;
      std::memcpy(at, &pending, sizeof pending);
      filled += width;
      at += filled / 8;
      pending >>= filled & ~7U;
      filled %= 8;
    }
    size_ = at - buffer_.data();
    pending_ = pending;
    filled_ = filled;
  }

  std::string buffer_;
  std::size_t size_ = 0;       ///< Complete bytes.
  std::uint64_t pending_ = 0;  ///< The `filled_` bits after them.
  unsigned filled_ = 0;
};

/// Reads what BitWriter wrote, and throws rather than pass the end.
class BitReader {
 public:
  explicit BitReader(std::string_view data) : data_(data) {}

  std::uint64_t bits(unsigned count) { return peek(data_, skip(count)) & low_mask(count); }

  bool flag() { return bits(1) != 0; }

  std::uint64_t word() {
    const std::uint64_t low = bits(32);
    return low | bits(32) << 32;
  }

  std::uint64_t whole() {
    const unsigned zeros = __builtin_ctzll(peek(data_, position_) | std::uint64_t{1} << kMostBits);
    skip(zeros + 1);
    expect(zeros < kMostBits, "a number is too large");
    return bits(zeros) + low_mask(zeros);
  }

  /// The length of a list whose items after the first take a byte or more each, so that it is safe
  /// to allocate.
  std::size_t length() {
    const std::uint64_t count = whole();
    expect(count <= bits_left() / 8 + 1, "a list is longer than its section");
    return count;
  }

  /// Returns `count` if that many numbers can follow in blocks, so that it is safe to allocate.
  std::size_t room_for(std::uint64_t count) const {
    expect(count <= bits_left() / (2 * kWidthBits) * kBlockSize,
           "a list is longer than its section");
    return count;
  }

  std::string_view bytes() {
    const std::size_t size = length();
    skip(bits_left() % 8);
    return data_.substr(skip(8 * size) / 8, size);
  }

  /// The values will fit into `most_bits`, at most kMostBits.
  void block(Block& values, std::size_t count, unsigned most_bits = kMostBits) {
    const auto shift = static_cast<unsigned>(bits(kWidthBits));
    const auto width = static_cast<unsigned>(bits(kWidthBits));
    expect(shift + width <= most_bits, "a number is too large");
    if (width == 0) return values.fill(0);
    const std::string_view data = data_;
    std::uint64_t at = skip(count * width);
    for (std::size_t i = 0; i < count; ++i, at += width) {
      values[i] = (peek(data, at) & low_mask(width)) << shift;
    }
  }

 private:
  std::uint64_t bits_left() const { return 8 * std::uint64_t{data_.size()} - position_; }

  static std::uint64_t peek(std::string_view data, std::uint64_t position) {
    const std::size_t at = position / 8;
    std::uint64_t word = 0;
    if (at + sizeof word > data.size()) return last_bytes(data.substr(at)) >> position % 8;
    std::memcpy(&word, data.data() + at, sizeof word);
    return word >> position % 8;
  }

  [[gnu::cold]] static std::uint64_t last_bytes(std::string_view rest) {
    std::uint64_t word = 0;
    rest.copy(reinterpret_cast<char*>(&word), sizeof word);
    return word;
  }

  /// Returns the position before.
  std::uint64_t skip(std::uint64_t count) {
    expect(count <= bits_left(), "a section ends early");
    return std::exchange(position_, position_ + count);
  }

  std::string_view data_;
  std::uint64_t position_ = 0;
};

}  // namespace urwald::detail::io
