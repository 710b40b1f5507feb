#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace urwald::detail {

/// How many training rows each leaf of a tree holds, to be read only in order. Most leaves hold
/// few, so a count takes 4 bits for each octal digit of count - 1. The highest digit is first, and
/// the last has 8 added. A byte is filled from its low half.
class LeafRows {
 public:
  LeafRows() = default;
  explicit LeafRows(std::string_view bytes) : bytes_(bytes) {}

  /// `rows` must be at least 1.
  void add(std::uint32_t rows) {
    const std::uint32_t code = rows - 1;
    for (int shift = (31 - __builtin_clz(code | 1)) / 3 * 3; shift > 0; shift -= 3) {
      add_digit(code >> shift & kDigit);
    }
    add_digit((code & kDigit) | kLast);
  }

  std::string_view bytes() const { return bytes_; }

  /// The number of leaves.
  std::size_t size() const {
    std::size_t size = 0;
    for (const unsigned char byte : bytes_) size += (byte >> 3 & 1) + (byte >> 7);
    return size;
  }

  /// Calls `visit(rows)` for each leaf in the order of adding.
  template <class Visit>
  void for_each(const Visit& visit) const {
    std::uint32_t code = 0;
    for (std::size_t i = 0; i < 2 * bytes_.size(); ++i) {
      const unsigned half = static_cast<unsigned char>(bytes_[i / 2]) >> i % 2 * 4;
      code = code << 3 | (half & kDigit);
      if ((half & kLast) == 0) continue;
      visit(code + 1);
      code = 0;
    }
  }

 private:
  static constexpr unsigned kDigit = 7;
  static constexpr unsigned kLast = 8;

  void add_digit(unsigned half) {
    if (half_full_) {
      bytes_.back() = static_cast<char>(bytes_.back() | half << 4);
    } else {
      bytes_.push_back(static_cast<char>(half));
    }
    half_full_ = !half_full_;
  }

  std::string bytes_;
  bool half_full_ = false;
};

}  // namespace urwald::detail
