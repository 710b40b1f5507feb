#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>

#include "urwald/io/bits.hpp"
#include "urwald/io/format_error.hpp"

namespace urwald::detail::io {

/// Reads what BitWriter wrote, and throws rather than pass the end.
class BitReader {
 public:
  explicit BitReader(std::string_view data) : data_(data) {}

  std::uint64_t bits(unsigned count) {
    const std::uint64_t value = peek() & low_mask(count);
    skip(count);
    return value;
  }

  bool flag() { return bits(1) != 0; }

  std::uint64_t word() {
    const std::uint64_t low = bits(32);
    return low | bits(32) << 32;
  }

  std::uint64_t whole() {
    const unsigned zeros = __builtin_ctzll(peek() | std::uint64_t{1} << kMostBits);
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

  /// Calls `take(i, number)` for each in turn. They will fit into `most_bits`, at most kMostBits.
  template <class Take>
  void block(std::size_t count, unsigned most_bits, const Take& take) {
    const auto head = static_cast<unsigned>(bits(2 * kWidthBits));
    const unsigned shift = head & low_mask(kWidthBits);
    const unsigned width = head >> kWidthBits;
    expect(shift + width <= most_bits, "a number is too large");
    const char* const bytes = ahead();
    const std::uint64_t mask = low_mask(width);
    std::size_t at = skip(count * width) % 8;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i, at += width) {
      take(i, (word_at(bytes + at / 8) >> at % 8 & mask) << shift);
    }
  }

  /// Calls `take(i, word)` for each in turn.
  template <class Take>
  void tops(std::size_t count, const Take& take) {
    const auto dropped = static_cast<unsigned>(bits(kDroppedBits));
    skip(bits_left() % 8);
    const char* at = ahead();
    skip(8 * count * (8 - dropped));
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i, at += 8 - dropped) take(i, word_at(at) << 8 * dropped);
  }

 private:
  /// How many bytes the reading of one block can touch.
  static constexpr std::size_t kReach = 8 * (kBlockSize + 1);

  std::uint64_t bits_left() const { return 8 * std::uint64_t{data_.size()} - position_; }

  static std::uint64_t word_at(const char* bytes) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return word;
  }

  std::uint64_t peek() { return word_at(ahead()) >> position_ % 8; }

  /// The next kReach bytes, with zeros after the end. They are valid until the next call.
  const char* ahead() {
    const std::size_t at = position_ / 8;
    return at + kReach <= data_.size() ? data_.data() + at : padded_rest();
  }

  [[gnu::noinline]] const char* padded_rest() {
    rest_.fill(0);
    data_.copy(rest_.data(), kReach, position_ / 8);
    return rest_.data();
  }

  /// Returns the position before.
  std::uint64_t skip(std::uint64_t count) {
    expect(count <= bits_left(), "a section ends early");
    return std::exchange(position_, position_ + count);
  }

  std::string_view data_;
  std::uint64_t position_ = 0;
  std::array<char, kReach> rest_{};
};

}  // namespace urwald::detail::io
