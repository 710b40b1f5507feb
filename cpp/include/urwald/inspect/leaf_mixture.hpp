#pragma once

// The mixture of a row's leaves, which is its conditional distribution, and quantiles of it.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <vector>

#include "urwald/detail/buffer.hpp"
#include "urwald/detail/lanes.hpp"
#include "urwald/inspect/leaf_bisection.hpp"
#include "urwald/inspect/leaf_distributions.hpp"

namespace urwald::detail {

/// One thread's scratch space, with an element for each step of a row's leaves.
struct MixtureScratch {
  Buffer<RankStep> steps;
  Buffer<std::int32_t> ranks;
  Buffer<std::uint32_t> weights;
  Buffer<std::int32_t> chosen_ranks;
  Buffer<std::uint32_t> chosen_weights;
};

}  // namespace urwald::detail

#define URWALD_KERNELS "urwald/inspect/leaf_mixture.simd.hpp"
#include "urwald/detail/each_isa.hpp"

namespace urwald::detail {

/// One thread's means of finding the same quantiles in many mixtures.
class Mixture {
 public:
  /// Ranks are below `ranks`, and a row has a leaf in each of `trees`.
  Mixture(std::size_t ranks, std::size_t trees, Span<const double> levels)
      : bisection_(static_cast<std::uint32_t>(ranks), trees), found_(levels.size()) {
    for (const double level : levels) {
      const double share = level < 1 ? level * RankStep::kWhole - 1.5 : RankStep::kWhole;
      wanted_.push_back(
          static_cast<std::uint64_t>(std::max(share * static_cast<double>(trees), 1.0)));
    }
  }

  /// By level, the first rank at which that share of the weight is reached, up to rounding. Every
  /// leaf must have steps.
  Span<const std::uint32_t> quantiles(const Mates<RankStep>& mates) {
    // Bisection reads a few steps of a leaf for each level, and copies none.
    const std::size_t large_leaf = 64 * std::min<std::size_t>(found_.size(), 4);
    if (mates.total > std::min<std::size_t>(mates.leaves.size() * large_leaf, 1 << 20)) {
      bisection_.load(mates);
      for (std::size_t i = 0; i < found_.size(); ++i) found_[i] = bisection_.select(wanted_[i]);
    } else {
      URWALD_DISPATCH(select_ranks)(mates, wanted_, scratch_, found_.data());
    }
    return found_;
  }

 private:
  LeafBisection bisection_;
  std::vector<std::uint64_t> wanted_;  // By level: the weight to reach.
  std::vector<std::uint32_t> found_;
  MixtureScratch scratch_;
};

}  // namespace urwald::detail
