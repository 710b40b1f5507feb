#pragma once

// A node in 64 bits, laid out so that one addition takes a step down the tree.
//
//   key     a cell or a threshold as 32 bits that compare, unsigned, as the numbers do
//   slot    where a row keeps a key: feature j is slot j + 1, and slot 0 always holds 0
//   word    from the top: slot, missing_left, left child, ~key
//
// word + key of the cell carries into the child exactly when the cell is above the threshold. A
// leaf reads slot 0 and is its own child, so a row stays there, and its key is free for its answer.
//
// Thresholds are rounded down to a float and cells up. That decides every comparison but one: a
// cell whose key is one above the threshold's, which leaves a sum whose low half is 0.

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace urwald {

using NodeId = std::uint32_t;

namespace detail {

using Key = std::uint32_t;
using Word = std::uint64_t;

inline constexpr Key kGapKey = 0xFFFFFFFF;
inline constexpr Key kZeroKey = 0x80000000;
inline constexpr Key kInfinityBits = 0x7F800000;

inline Key cell_key(float cell) {
  Key bits = 0;
  std::memcpy(&bits, &cell, sizeof bits);
  const Key sign = 0 - (bits >> 31);
  const Key magnitude = bits & ~kZeroKey;
  return (kZeroKey + ((magnitude ^ sign) - sign)) |
         (0 - static_cast<Key>(magnitude > kInfinityBits));
}

inline Key cell_key(double cell) {
  const auto near = static_cast<float>(cell);
  return cell_key(near) + static_cast<Key>(near < cell);
}

inline Key threshold_key(double threshold) {
  const auto near = static_cast<float>(threshold);
  return cell_key(near) - static_cast<Key>(near > threshold);
}

/// Of a position in a LevelOrder. Keys are odd so that none is in doubt; kUnseen gives kGapKey.
inline Key position_key(std::int32_t position) { return 2 * static_cast<Key>(position) + 1; }

inline Key position_threshold_key(double threshold) {
  if (threshold < 0) return 0;
  return position_key(static_cast<std::int32_t>(std::min(threshold, 0x1p31 - 2)));
}

/// Reads one tree's words, whose child field is as wide as the tree needs.
struct Packing {
  static constexpr unsigned kWideChildBits = 31;

  const Word* words = nullptr;
  /// By node, if slot and child do not fit one word together; else null.
  const std::uint32_t* wide_slots = nullptr;
  unsigned child_bits = 0;

  static Key key(Word word) { return ~static_cast<Key>(word); }
  NodeId child(Word word) const { return (word >> 32) & ((NodeId{1} << child_bits) - 1); }
  bool missing_left(Word word) const { return ((word >> (32 + child_bits)) & 1) != 0; }
  unsigned slot_shift() const { return 33 + child_bits; }

  std::uint32_t slot(NodeId node) const {
    return wide_slots != nullptr ? wide_slots[node] : words[node] >> slot_shift();
  }
};

}  // namespace detail
}  // namespace urwald
