#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "urwald/inspect/leaf_distributions.hpp"

namespace urwald::detail {

/// One thread's means of finding quantiles in the mixture of a row's leaves.
class Mixture {
 public:
  /// Ranks are below `ranks`, and each row is asked for `levels` quantiles.
  Mixture(std::size_t ranks, std::size_t levels) : levels_(levels) {
    while ((ranks - 1) >> shift_ >= kBuckets) ++shift_;
  }

  /// Takes the leaves, which must have steps and outlive the calls to quantile().
  void load(const Mates<RankStep>& mates) {
    mates_ = &mates;
    // Bisection reads a few steps of a leaf for each level, and needs no memory.
    bisects_ = mates.total > std::min<std::size_t>(mates.leaves.size() * levels_ * 128, 1 << 20);
    if (!bisects_) fill_buckets();
  }

  /// The first rank at which the share `level` of the weight is reached, up to rounding.
  std::uint32_t quantile(double level) {
    const auto trees = static_cast<double>(mates_->leaves.size());
    const double weight =
        level < 1 ? (level * RankStep::kWhole - 1.5) * trees : RankStep::kWhole * trees;
    const auto wanted = static_cast<std::uint64_t>(std::max(weight, 1.0));
    return bisects_ ? bisect(wanted) : select(wanted);
  }

 private:
  static constexpr std::size_t kBuckets = 256;
  static constexpr unsigned kDigitBits = 5;

  struct Share {
    std::uint32_t rank;
    std::uint32_t weight;
  };

  std::uint32_t bisect(std::uint64_t wanted) const {
    std::uint32_t rank = 0;
    for (std::uint32_t half = (kBuckets / 2) << shift_; half > 0; half /= 2) {
      std::uint64_t below = 0;
      for (const auto& leaf : mates_->leaves) below += weight_below(leaf, rank + half);
      if (below < wanted) rank += half;
    }
    return rank;
  }

  /// One pass sums the weight by the ranks' leading bits, and chains the shares of each bucket.
  void fill_buckets() {
    shares_.resize(std::max(shares_.size(), mates_->total + 1));
    links_.resize(shares_.size());
    chosen_.resize(shares_.size());
    sums_.fill(0);
    heads_.fill(0);
    Share* shares = shares_.data();
    std::uint32_t* links = links_.data();
    const unsigned shift = shift_;
    std::uint32_t at = 0;
    for (const auto& leaf : mates_->leaves) {
      std::uint32_t before = 0;
      for (const auto [rank, reached] : leaf) {
        const std::uint32_t weight = reached - std::exchange(before, reached);
        sums_[rank >> shift] += weight;
        shares[++at] = {rank, weight};
        links[at] = std::exchange(heads_[rank >> shift], at);
      }
    }
    std::partial_sum(sums_.begin(), sums_.end(), sums_.begin());
  }

  /// Finds the bucket, and then the rank's other bits a few at a time among fewer and fewer shares.
  std::uint32_t select(std::uint64_t wanted) {
    std::uint32_t rank = 0;
    for (std::uint32_t half = kBuckets / 2; half > 0; half /= 2) {
      rank += sums_[rank + half - 1] < wanted ? half : 0;
    }
    wanted -= rank > 0 ? sums_[rank - 1] : 0;
    std::size_t size = 0;
    for (std::uint32_t at = heads_[rank]; at != 0; at = links_[at]) chosen_[size++] = shares_[at];
    for (unsigned shift = shift_; shift > 0 && size > 1;) {
      const unsigned bits = std::min(shift, kDigitBits);
      shift -= bits;
      rank <<= bits;
      std::array<std::uint64_t, 1 << kDigitBits> sums{};
      for (std::size_t i = 0; i < size; ++i) {
        sums[(chosen_[i].rank >> shift) - rank] += chosen_[i].weight;
      }
      for (const std::uint64_t* sum = sums.data(); *sum < wanted; ++rank) wanted -= *sum++;
      const std::size_t all = std::exchange(size, 0);
      for (std::size_t i = 0; i < all; ++i) {
        const Share share = chosen_[i];
        chosen_[size] = share;
        size += share.rank >> shift == rank ? 1 : 0;
      }
    }
    return chosen_[0].rank;
  }

  std::size_t levels_;
  unsigned shift_ = 0;  // From a rank to its bucket.
  const Mates<RankStep>* mates_ = nullptr;
  bool bisects_ = false;
  std::array<std::uint64_t, kBuckets> sums_{};   // Running.
  std::array<std::uint32_t, kBuckets> heads_{};  // With links_, chains in shares_ that end at 0.
  std::vector<Share> shares_;
  std::vector<std::uint32_t> links_;
  std::vector<Share> chosen_;
};

}  // namespace urwald::detail
