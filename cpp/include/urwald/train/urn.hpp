#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "urwald/detail/random.hpp"

namespace urwald::detail {

/// Rows that are drawn from together: all of them, or one class.
struct Urn {
  std::uint32_t size = 0;
  std::vector<std::uint32_t> rows;  ///< Empty for the rows 0 .. size - 1.
  /// By member, its weight as a share of the largest, in units of 2^-32. Empty if all are equal.
  std::vector<std::uint32_t> odds;
  double draws = 0;  ///< For a tree, on average.

  std::uint32_t row(std::uint32_t member) const { return rows.empty() ? member : rows[member]; }

  /// Adds `count` draws to `by_row`.
  void draw_with_replacement(std::uint32_t count, Random random, std::uint32_t* by_row) const {
    const std::uint32_t members = size;  // The stores below could alias `size`.
    if (odds.empty()) {
      for (std::uint32_t i = 0; i < count; ++i) ++by_row[row(random.below(members))];
      return;
    }
    // Rejection sampling. The cap on a row's expected draws also caps the tries for each member.
    // One random number is both a member, as the whole part of a product, and its coin, as the
    // rest.
    std::array<std::uint32_t, 256> kept;  // Counted afterwards, so that cache misses overlap.
    while (count > 0) {
      const std::uint32_t tries = std::min<std::uint32_t>(count, kept.size());
      std::uint32_t drawn = 0;
      for (std::uint32_t i = 0; i < tries; ++i) {
        const __uint128_t product = static_cast<__uint128_t>(random.next()) * members;
        const auto member = static_cast<std::uint32_t>(product >> 64);
        kept[drawn] = member;
        drawn += static_cast<std::uint32_t>(product >> 32) <= odds[member] ? 1 : 0;
      }
      for (std::uint32_t i = 0; i < drawn; ++i) ++by_row[row(kept[i])];
      count -= drawn;
    }
  }

  /// Sets `count` members to 1 in `by_row`: each is taken with the chance needed / remaining.
  void draw_without_replacement(std::uint32_t count, Random random, std::uint32_t* by_row) const {
    const std::uint32_t members = size;
    for (std::uint32_t member = 0; member < members; ++member) {
      const std::uint32_t taken = random.below(members - member) < count ? 1 : 0;
      by_row[row(member)] = taken;
      count -= taken;
    }
  }
};

}  // namespace urwald::detail
