// Steps that the tallies share.

/// The least shift that leaves at most `buckets` buckets for the ranks 0 .. span.
inline int shift_for(std::size_t span, std::size_t buckets) {
  const int shift = std::max(0, __builtin_clzll(buckets) - __builtin_clzll(span));
  return shift + ((span >> shift) >= buckets);
}

/// Rows are scattered this many at a time, so that their bucket numbers stay in the first cache.
inline constexpr std::size_t kScatterChunk = 256;

/// The bucket of each of `count` rows from `first`, times 2^Scale. Gaps go past the padding.
/// The rows take turns at 1, 2 or 4 `copies` of the buckets, a stride apart.
template <int Scale, class Sum>
inline void number_buckets(const Block<Sum>& block, std::size_t first, std::size_t count,
                           std::uint32_t copies, std::uint32_t* buckets) {
  const std::int32_t* ranks = block.column->ranks + first;
  const Buckets grid = block.buckets;
  const Ints gaps = splat<Ints>(static_cast<std::int32_t>(padded(block.size)));
  const Words copy =
      (lane_numbers<Words>() & (copies - 1)) * static_cast<std::uint32_t>(block.stride);
  for (std::size_t i = 0; i < count; i += kIntLanes) {
    const Ints rank = load<Ints>(ranks + i);
    const Words offsets = Words(rank) - grid.origin();
    const Words bucket = (rank > grid.pivot ? offsets + grid.mask() : offsets) >> grid.shift;
    store(buckets + i, (Words(lane_min(Ints(bucket), gaps)) + copy) << Scale);
  }
}

/// Not negative where a left side between `least` and `most` can leave `needed` on both sides.
inline Doubles slack(Doubles least, Doubles most, double total, double needed) {
  return lane_min(most, total - least) - needed;
}

/// Stores the values that have slack, and -infinity for the rest. Returns the running maximum.
inline Doubles keep(Doubles values, Doubles slack, double* to, Doubles top) {
  values = slack >= 0 ? values : splat<Doubles>(-kInfinity);
  store(to, values);
  return lane_max(values, top);
}

/// Over the rows whose rank is at most `threshold`: the sum of each array, and last their number.
template <class T, std::size_t K>
inline std::array<T, K + 1> sum_at_most(std::int32_t threshold, const std::int32_t* ranks,
                                        std::array<const T*, K> arrays, std::size_t count) {
  using V = Vector<T>;
  constexpr std::size_t kStep = LaneSum<T>::kParts * kLanes<V>;
  LaneSum<T> sums[K + 1];
  for (std::size_t first = 0; first < count; first += kStep) {
    URWALD_UNROLL for (std::size_t p = 0; p < LaneSum<T>::kParts; ++p) {
      const std::size_t i = first + p * kLanes<V>;
      const auto left = Thresholds<T>(ranks + i).below(threshold + 1);
      URWALD_UNROLL for (std::size_t k = 0; k <= K; ++k) {
        V x = k < K ? load<V>(arrays[k] + i) : splat<V>(1);
        if (first + kStep > count)
          x = lane_numbers<V>() + static_cast<T>(i) < static_cast<T>(count) ? x : 0;
        sums[k].parts[p] = add_where(left, sums[k].parts[p], x);
      }
    }
  }
  std::array<T, K + 1> totals;
  URWALD_UNROLL for (std::size_t k = 0; k <= K; ++k) totals[k] = sums[k].total();
  return totals;
}
