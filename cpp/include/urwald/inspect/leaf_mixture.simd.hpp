// Weighted selection among the steps of a row's leaves. They are pooled first, so that no loop
// depends on the size of a leaf, which the processor cannot predict. A histogram then gives the
// leading bits of each quantile, and the few steps in its bucket give the others.

class PooledSteps {
 public:
  PooledSteps(const Mates<RankStep>& mates, MixtureScratch& scratch)  // NOLINT: sums_
      : size_(mates.total),
        ranks_(scratch.ranks.reserve(size_)),
        weights_(scratch.weights.reserve(size_)),
        chosen_ranks_(scratch.chosen_ranks.reserve(size_)),
        chosen_weights_(scratch.chosen_weights.reserve(size_)) {
    separate(pool(mates, scratch.steps.reserve(size_ + kIntLanes + RankStep::kRun)));
    fill_buckets();
  }

  /// The first rank at which the weight reaches `wanted`, which must be from 1 to the total.
  std::uint32_t select(std::uint64_t wanted) const {
    std::uint32_t bucket = 0;
    URWALD_UNROLL
    for (std::uint32_t half = kBuckets / 2; half > 0; half /= 2) {
      bucket += half & -static_cast<std::uint32_t>(sums_[bucket + half - 1] < wanted);
    }
    if (shift_ == 0) return lowest_ + bucket;
    wanted -= bucket > 0 ? sums_[bucket - 1] : 0;
    const std::size_t chosen = choose(bucket);
    auto rank = static_cast<std::int32_t>(bucket << shift_);
    if (chosen <= shift_) {  // Trying each step is then less work, and no try waits for another.
      for (std::size_t i = 0; i < chosen; ++i) {
        const std::int32_t own = chosen_ranks_[i];
        rank = std::max(rank, own & -static_cast<std::int32_t>(chosen_below(chosen, own) < wanted));
      }
      return lowest_ + rank;
    }
    for (std::int32_t half = 1 << (shift_ - 1); half > 0; half /= 2) {
      rank += half & -static_cast<std::int32_t>(chosen_below(chosen, rank + half) < wanted);
    }
    return lowest_ + rank;
  }

 private:
  using Sums = Vector<std::uint64_t>;
  static constexpr unsigned kBucketBits = 8;
  static constexpr std::size_t kBuckets = 1 << kBucketBits;

  /// Lays the leaves end to end, after a step that has reached nothing.
  static const RankStep* pool(const Mates<RankStep>& mates, RankStep* steps) {
    *steps++ = {};
    RankStep* end = steps;
    for (const auto& leaf : mates.leaves) {
      std::size_t done = 0;
      do {
        std::memcpy(end + done, leaf.items + done, RankStep::kRun * sizeof(RankStep));
        done += RankStep::kRun;
      } while (done < leaf.size);
      end += leaf.size;
    }
    // Copies of the first rank without weight fill the last vector.
    std::fill_n(end, kIntLanes, RankStep{mates.leaves[0].items->rank, 0});
    return steps;
  }

  template <int Field>
  static Words field(const RankStep* steps) {
    return shuffled<Alternate<Field>>(load<Words>(steps), load<Words>(steps + kIntLanes / 2));
  }

  /// Turns the steps into ranks and weights, and fits the buckets to the ranks.
  void separate(const RankStep* steps) {
    auto lowest = splat<Ints>(std::numeric_limits<std::int32_t>::max());
    Ints highest{};
    for (std::size_t i = 0, size = size_; i < size; i += kIntLanes) {
      const auto ranks = Ints(field<0>(steps + i));
      lowest = lane_min(lowest, ranks);
      highest = lane_max(highest, ranks);
      store(ranks_ + i, ranks);
      // A leaf ends at kWhole, which is the next one's 0.
      store(weights_ + i, field<1>(steps + i) - (field<1>(steps + i - 1) & ~RankStep::kWhole));
    }
    lowest_ = fold<Fold::min>(lowest);
    shift_ = 31 - __builtin_clz((fold<Fold::max>(highest) - lowest_) >> (kBucketBits - 1) | 1);
  }

  void fill_buckets() {
    std::int32_t* buckets = chosen_ranks_;
    const std::uint32_t* weights = weights_;
    const std::size_t size = size_;
    for (std::size_t i = 0; i < size; i += kIntLanes) {
      const Ints ranks = load<Ints>(ranks_ + i) - lowest_;
      store(ranks_ + i, ranks);
      store(buckets + i, ranks >> shift_);
    }
    URWALD_UNROLL
    for (std::size_t i = 0; i < kBuckets; i += kLanes<Sums>) store(&sums_[i], Sums{});
    for (std::size_t first = 0; first < size; first += kIntLanes) {
      URWALD_UNROLL
      for (std::size_t i = 0; i < kIntLanes; ++i) sums_[buckets[first + i]] += weights[first + i];
    }
    Sums before{};
    for (std::size_t i = 0; i < kBuckets; i += kLanes<Sums>) {
      const Sums own = running_sum(load<Sums>(&sums_[i]));
      store(&sums_[i], before + own);
      before += shuffled<Last>(own, own);
    }
  }

  /// Copies the steps of a bucket, and returns their number.
  std::size_t choose(std::uint32_t bucket) const {
    std::size_t chosen = 0;
    const std::int32_t* all = ranks_;
    const std::uint32_t* weights = weights_;
    std::int32_t* chosen_ranks = chosen_ranks_;
    std::uint32_t* chosen_weights = chosen_weights_;
    const auto first = splat<Ints>(static_cast<std::int32_t>(bucket << shift_));
    const auto width = splat<Ints>(1 << shift_);
    for (std::size_t i = 0, size = size_; i < size; i += kIntLanes) {
      const auto ranks = load<Ints>(all + i);
      const LaneBits inside = above(width, ranks ^ first);
      const Compress keep(inside);
      keep(ranks, chosen_ranks + chosen);
      keep(load<Ints>(weights + i), chosen_weights + chosen);
      chosen += count_lanes(inside);
    }
    store(chosen_ranks + chosen, Ints{});
    store(chosen_weights + chosen, Words{});
    return chosen;
  }

  std::uint64_t chosen_below(std::size_t chosen, std::int32_t rank) const {
    Sums sums{};
    for (std::size_t i = 0; i < chosen; i += kIntLanes) {
      const auto pairs =
          Sums(load<Ints>(chosen_ranks_ + i) < rank ? load<Ints>(chosen_weights_ + i) : Ints{});
      sums += (pairs & 0xFFFFFFFF) + (pairs >> 32);
    }
    return fold<Fold::sum>(sums);
  }

  alignas(kCacheLine) std::array<std::uint64_t, kBuckets> sums_;  // Running.
  std::size_t size_;
  std::int32_t* ranks_;  // Counted from the lowest.
  std::uint32_t* weights_;
  std::int32_t* chosen_ranks_;
  std::uint32_t* chosen_weights_;
  std::int32_t lowest_ = 0;
  unsigned shift_ = 0;  // From a rank to its bucket.
};

/// Writes the first rank at which the leaves' weight reaches each of `wanted`.
inline void select_ranks(const Mates<RankStep>& mates, Span<const std::uint64_t> wanted,
                         MixtureScratch& scratch, std::uint32_t* ranks) {
  const PooledSteps steps(mates, scratch);
  for (const std::uint64_t weight : wanted) *ranks++ = steps.select(weight);
}
