#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "urwald/io/bits.hpp"

namespace urwald::detail::io {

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
    text.copy(room_for(text.size()), text.size());
    size_ += text.size();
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

  void tops(const Block& words, std::size_t count) {
    std::uint64_t any = std::uint64_t{1} << 63;
    for (std::size_t i = 0; i < count; ++i) any |= words[i];
    const unsigned dropped = __builtin_ctzll(any) / 8;
    bits(dropped, kDroppedBits);
    bits(0, -filled_ % 8);
    char* at = room_for(8 * count);
    for (std::size_t i = 0; i < count; ++i, at += 8 - dropped) {
      const std::uint64_t top = words[i] >> 8 * dropped;
      std::memcpy(at, &top, sizeof top);
    }
    size_ = at - buffer_.data();
  }

  std::string finish() && {
    bits(0, -filled_ % 8);
    buffer_.resize(size_);
    return std::move(buffer_);
  }

 private:
  /// Returns where the next byte goes.
  char* room_for(std::size_t bytes) {
    if (size_ + bytes > buffer_.size()) buffer_.resize(2 * size_ + bytes);
    return buffer_.data() + size_;
  }

  void put(const std::uint64_t* values, std::size_t count, unsigned shift, unsigned width) {
    // Locals, since a store through char* would force the members out of their registers.
    char* at = room_for((count + 1) * sizeof pending_);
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

}  // namespace urwald::detail::io
