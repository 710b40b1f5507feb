#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

namespace urwald {

// The largest input that a fit accepts. Rows, and the draws for one tree, are counted in 31 bits.
inline constexpr std::size_t kMaxRows = 2'000'000'000;
inline constexpr std::size_t kMaxColumns = std::size_t{1} << 24;
inline constexpr std::size_t kMaxLevels = std::size_t{1} << 24;   ///< Of one column.
inline constexpr std::size_t kMaxClasses = std::size_t{1} << 20;  ///< Of all outputs together.
inline constexpr std::size_t kMaxOutputs = std::size_t{1} << 16;
inline constexpr std::size_t kMaxTrees = 10'000'000;
inline constexpr std::size_t kMaxNodes = (std::size_t{1} << 31) - 1;  ///< Of one tree.
/// Of a regression target's size, so that the answers of kMaxTrees trees can be added up.
inline constexpr double kMaxTarget = 1e301;

namespace detail {

inline void check_limit(std::size_t count, std::size_t limit, const std::string& things) {
  if (count <= limit) return;
  throw std::invalid_argument("too many " + things + ": " + std::to_string(count) +
                              ", and the limit is " + std::to_string(limit));
}

}  // namespace detail
}  // namespace urwald
