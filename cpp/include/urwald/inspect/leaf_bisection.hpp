#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/inspect/leaf_distributions.hpp"

namespace urwald::detail {

/// Finds quantiles of a mixture of large leaves a bit of the rank at a time, reading few steps.
class LeafBisection {
 public:
  /// Ranks are below `ranks`.
  LeafBisection(std::uint32_t ranks, std::size_t trees)
      : cuts_(32 - __builtin_clz(ranks), {0, 0, Places(trees)}),
        begins_(trees),
        ends_(trees),
        sizes_(trees) {}

  /// Takes a leaf of each tree.
  void load(const Mates<RankStep>& mates) {
    for (std::size_t tree = 0; tree < begins_.size(); ++tree) {
      begins_[tree] = mates.leaves[tree].begin();
      ends_[tree] = mates.leaves[tree].end();
    }
    for (Cut& cut : cuts_) cut.rank = 0;
  }

  /// The first rank at which the weight reaches `wanted`. The leading bits that it shares with the
  /// last answer cost nothing.
  std::uint32_t select(std::uint64_t wanted) {
    std::uint32_t rank = 0;
    const Places* from = &begins_;
    const Places* to = &ends_;
    for (std::size_t bit = cuts_.size(); bit-- > 0;) {
      Cut& cut = cuts_[bit];
      if (const std::uint32_t middle = rank | 1U << bit; cut.rank != middle) {
        place(cut, middle, *from, *to);
      }
      (cut.below < wanted ? from : to) = &cut.places;
      if (cut.below < wanted) rank = cut.rank;
    }
    return rank;
  }

 private:
  using Places = std::vector<const RankStep*>;  // By tree.

  struct Cut {
    std::uint32_t rank;
    std::uint64_t below;  // The weight.
    Places places;        // The first steps that are not below.
  };

  /// A binary search in every leaf. They advance together, so that their cache misses overlap.
  void place(Cut& cut, std::uint32_t rank, const Places& from, const Places& to) {
    const std::size_t trees = sizes_.size();
    const RankStep** places = cut.places.data();
    std::uint32_t* sizes = sizes_.data();
    std::uint32_t longest = 0;
    for (std::size_t tree = 0; tree < trees; ++tree) {
      places[tree] = from[tree];
      sizes[tree] = static_cast<std::uint32_t>(to[tree] - from[tree]);
      longest |= sizes[tree];
    }
    for (; longest > 0; longest /= 2) {
      for (std::size_t tree = 0; tree < trees; ++tree) {
        const std::uint32_t half = sizes[tree] / 2;
        const auto is_below = static_cast<std::uint32_t>(places[tree][half].rank < rank);
        places[tree] += (sizes[tree] - half) & -is_below;
        sizes[tree] = half;
      }
    }
    std::uint64_t below = 0;
    for (std::size_t tree = 0; tree < trees; ++tree) {
      below += places[tree] == begins_[tree] ? 0 : places[tree][-1].reached;
    }
    cut.rank = rank;
    cut.below = below;
  }

  std::vector<Cut> cuts_;  // By bit: the last that was tried.
  Places begins_;
  Places ends_;
  std::vector<std::uint32_t> sizes_;
};

}  // namespace urwald::detail
