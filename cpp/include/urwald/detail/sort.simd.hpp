// A bitonic sorting network, which has no branch to mispredict. While it runs, each lane holds
// consecutive keys in N vectors, so that most of its steps compare whole vectors and move nothing.

inline void put_in_order(Ints& a, Ints& b) {
  const Ints least = lane_min(a, b);
  b = lane_max(a, b);
  a = least;
}

/// Sorts the keys of each lane. If `Bitonic`, they are known to rise and then fall, or the reverse.
template <std::size_t N, bool Bitonic>
[[gnu::always_inline]] inline void sort_lanes(Ints* v) {
  if constexpr (N == 3) {
    put_in_order(v[0], v[2]);
    put_in_order(v[0], v[1]);
    put_in_order(v[1], v[2]);
  } else if constexpr (N > 1) {
    if constexpr (!Bitonic) {
      sort_lanes<N / 2, false>(v);
      sort_lanes<N / 2, false>(v + N / 2);
    }
    URWALD_UNROLL for (std::size_t i = 0; i < N / 2; ++i) {
      put_in_order(v[i], v[Bitonic ? i + N / 2 : N - 1 - i]);
    }
    sort_lanes<N / 2, true>(v);
    sort_lanes<N / 2, true>(v + N / 2);
  }
}

/// The lesser of a and b in the lanes whose number lacks `Bit`, and the greater in the others.
template <int Bit>
inline Ints lesser_first(Ints a, Ints b) {
  return (lane_numbers<Ints>() & Bit) == 0 ? lane_min(a, b) : lane_max(a, b);
}

template <int Distance>
inline Ints merge_across(Ints v) {
  if constexpr (Distance == 0) {
    return v;
  } else {
    return merge_across<Distance / 2>(lesser_first<Distance>(v, shuffled<Swapped<Distance>>(v, v)));
  }
}

/// Merges sorted runs of `Run` lanes until one is left.
template <std::size_t N, int Run>
[[gnu::always_inline]] inline void merge_runs(Ints* v) {
  if constexpr (Run < kIntLanes) {
    Ints mirrored[N];
    URWALD_UNROLL for (std::size_t i = 0; i < N; ++i) {
      mirrored[N - 1 - i] = shuffled<Swapped<2 * Run - 1>>(v[i], v[i]);
    }
    URWALD_UNROLL for (std::size_t i = 0; i < N; ++i) {
      v[i] = merge_across<Run / 2>(lesser_first<Run>(v[i], mirrored[i]));
    }
    sort_lanes<N, true>(v);
    merge_runs<N, 2 * Run>(v);
  }
}

template <int Part>
struct ThirdsOfTwo {
  static constexpr int lane(int i, int lanes) {
    const int e = Part * lanes + i;
    return (e % 3 == 1 ? lanes : 0) + e / 3;
  }
};
template <int Part>
struct LastThird {
  static constexpr int lane(int i, int lanes) {
    const int e = Part * lanes + i;
    return e % 3 == 2 ? lanes + e / 3 : i;
  }
};

/// Reads every `Step`-th vector, lane by lane, into N vectors.
template <std::size_t N, std::size_t Step>
[[gnu::always_inline]] inline void read_lanes(const Ints* v, Ints* to) {
  if constexpr (N == 1) {
    to[0] = v[0];
  } else if constexpr (N == 3) {
    to[0] = shuffled<LastThird<0>>(shuffled<ThirdsOfTwo<0>>(v[0], v[Step]), v[2 * Step]);
    to[1] = shuffled<LastThird<1>>(shuffled<ThirdsOfTwo<1>>(v[0], v[Step]), v[2 * Step]);
    to[2] = shuffled<LastThird<2>>(shuffled<ThirdsOfTwo<2>>(v[0], v[Step]), v[2 * Step]);
  } else {
    Ints even[N / 2];
    Ints odd[N / 2];
    read_lanes<N / 2, 2 * Step>(v, even);
    read_lanes<N / 2, 2 * Step>(v + Step, odd);
    URWALD_UNROLL for (std::size_t i = 0; i < N / 2; ++i) {
      to[2 * i] = shuffled<Zipped<0>>(even[i], odd[i]);
      to[2 * i + 1] = shuffled<Zipped<1>>(even[i], odd[i]);
    }
  }
}

template <std::size_t N>
void sort_vectors(Ints* keys) {
  Ints v[N];
  URWALD_UNROLL for (std::size_t i = 0; i < N; ++i) v[i] = keys[i];
  sort_lanes<N, false>(v);
  merge_runs<N, 1>(v);
  read_lanes<N, 1>(v, keys);
}

inline Ints reversed(Ints v) { return shuffled<Swapped<kIntLanes - 1>>(v, v); }

/// Merges sorted runs of `run` vectors in pairs. The last run may be short.
inline void merge_vectors(Ints* v, std::size_t count, std::size_t run) {
  for (std::size_t i = run; i < count; i = (i + 1) | run) {
    Ints upper = reversed(v[i]);
    put_in_order(v[i ^ (2 * run - 1)], upper);
    v[i] = reversed(upper);
  }
  for (std::size_t distance = run / 2; distance > 0; distance /= 2) {
    for (std::size_t i = distance; i < count; i = (i + 1) | distance) {
      put_in_order(v[i - distance], v[i]);
    }
  }
  for (std::size_t i = 0; i < count; ++i) v[i] = merge_across<kIntLanes / 2>(v[i]);
}

/// How many vectors past the keys `sort_keys` may read and write.
inline constexpr std::size_t kSortSlack = 3;

/// Sorts `count` vectors of keys. Those of the slack must be no less than any of them.
inline void sort_keys(Ints* keys, std::size_t count) {
  constexpr std::size_t kMost = 16;
  static constexpr void (*kNetworks[kMost])(Ints*) = {
      sort_vectors<1>,  sort_vectors<2>,  sort_vectors<3>,  sort_vectors<4>,
      sort_vectors<6>,  sort_vectors<6>,  sort_vectors<8>,  sort_vectors<8>,
      sort_vectors<12>, sort_vectors<12>, sort_vectors<12>, sort_vectors<12>,
      sort_vectors<16>, sort_vectors<16>, sort_vectors<16>, sort_vectors<16>};
  for (std::size_t first = 0; first < count; first += kMost) {
    kNetworks[std::min(count - first, kMost) - 1](keys + first);
  }
  for (std::size_t run = kMost; run < count; run *= 2) merge_vectors(keys, count, run);
}
