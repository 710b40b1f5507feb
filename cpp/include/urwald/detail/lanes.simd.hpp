// Operations across the lanes of a vector, and the few that need each instruction set's own words.

/// Lane i of the result is lane `From::lane(i)` of a and b laid end to end.
template <class From, class V, std::size_t... I>
inline V shuffled(V a, V b, std::index_sequence<I...>) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, From::lane(I, sizeof...(I))...);
#else
  using Index = std::conditional_t<sizeof(Lane<V>) == 4, std::int32_t, std::int64_t>;
  return __builtin_shuffle(a, b, Vector<Index, sizeof(V)>{From::lane(I, sizeof...(I))...});
#endif
}

template <class From, class V>
inline V shuffled(V a, V b) {
  return shuffled<From>(a, b, std::make_index_sequence<kLanes<V>>{});
}

template <int Distance>
struct Swapped {
  static constexpr int lane(int i, int) { return i ^ Distance; }
};
template <int Distance>
struct Raised {  // The lanes of b move up, and those of a fill in below.
  static constexpr int lane(int i, int lanes) { return lanes + i - Distance; }
};
template <int First>
struct Alternate {
  static constexpr int lane(int i, int) { return 2 * i + First; }
};
template <int Half>
struct Zipped {
  static constexpr int lane(int i, int lanes) { return i % 2 * lanes + Half * lanes / 2 + i / 2; }
};
struct Last {
  static constexpr int lane(int, int lanes) { return lanes - 1; }
};

enum class Fold : std::uint8_t { sum, min, max, any_bit };

/// Combines all lanes, halves first.
template <Fold How, class V, int Distance = kLanes<V> / 2>
inline Lane<V> fold(V v) {
  if constexpr (Distance == 0) {
    return v[0];
  } else {
    const V other = shuffled<Swapped<Distance>>(v, v);
    if constexpr (How == Fold::sum) v += other;
    if constexpr (How == Fold::min) v = lane_min(v, other);
    if constexpr (How == Fold::max) v = lane_max(v, other);
    if constexpr (How == Fold::any_bit) v |= other;
    return fold<How, V, Distance / 2>(v);
  }
}

template <class V, int Distance = 1>
inline V running_sum(V v) {
  if constexpr (Distance == kLanes<V>) {
    return v;
  } else {
    return running_sum<V, 2 * Distance>(v + shuffled<Raised<Distance>>(V{}, v));
  }
}

/// 0, 1, 2, ...
template <class V>
inline V lane_numbers() {
  static constexpr Lane<V> kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load<V>(kNumbers);
}

/// One bit for each lane.
using LaneBits = std::uint32_t;

inline LaneBits first_lanes(std::size_t count) {
  return (LaneBits{1} << std::min(count, kIntLanes)) - 1;
}

inline Doubles as_doubles(const double* from) { return load<Doubles>(from); }

#if URWALD_VECTOR_BYTES == 64

inline Doubles as_doubles(const std::int32_t* from) {
  return _mm512_maskz_cvtepi32_pd(0xFF, load<__m256i>(from));
}
inline LaneBits above(Ints a, Ints b) { return _mm512_cmpgt_epi32_mask(__m512i(a), __m512i(b)); }
inline LaneBits at_least(Doubles a, Doubles b) { return _mm512_cmp_pd_mask(a, b, _CMP_GE_OQ); }

/// Moves the chosen lanes to the front.
class Compress {
 public:
  explicit Compress(LaneBits chosen) : chosen_(chosen) {}
  void operator()(Ints v, void* to) const {
    store(to, _mm512_mask_compress_epi32(__m512i(v), chosen_, __m512i(v)));
  }

 private:
  __mmask16 chosen_;
};

/// A threshold for each lane of a vector of T, to add a row to the lanes that it is at or below.
template <class T>
class Thresholds {
 public:
  Thresholds() = default;
  explicit Thresholds(const std::int32_t* from) : ranks_(load<Ranks>(from)) {}

  auto reached_by(std::int32_t rank) const {
    if constexpr (sizeof(T) == 4) {
      return _mm512_cmpge_epi32_mask(__m512i(ranks_), _mm512_set1_epi32(rank));
    } else {
      return _mm256_cmpge_epi32_mask(__m256i(ranks_), _mm256_set1_epi32(rank));
    }
  }

  auto below(std::int32_t rank) const {
    return static_cast<decltype(reached_by(rank))>(~reached_by(rank));
  }

 private:
  using Ranks = std::conditional_t<sizeof(T) == 4, Ints, HalfInts>;
  Ranks ranks_;
};

inline Ints add_where(__mmask16 where, Ints sum, Ints x) {
  return Ints(_mm512_mask_add_epi32(__m512i(sum), where, __m512i(sum), __m512i(x)));
}
inline Longs add_where(__mmask8 where, Longs sum, Longs x) {
  return Longs(_mm512_mask_add_epi64(__m512i(sum), where, __m512i(sum), __m512i(x)));
}
inline Doubles add_where(__mmask8 where, Doubles sum, Doubles x) {
  return _mm512_mask_add_pd(sum, where, sum, x);
}

#else

#if URWALD_VECTOR_BYTES == 32

inline Doubles as_doubles(const std::int32_t* from) {
  return _mm256_cvtepi32_pd(load<__m128i>(from));
}
inline LaneBits above(Ints a, Ints b) { return _mm256_movemask_ps(__m256(a > b)); }
inline LaneBits at_least(Doubles a, Doubles b) { return _mm256_movemask_pd(__m256d(a >= b)); }

class Compress {
 public:
  explicit Compress(LaneBits chosen)
      : lanes_(_mm256_cvtepu8_epi32(_mm_loadu_si64(&kChosenLanes[chosen]))) {}
  void operator()(Ints v, void* to) const {
    store(to, _mm256_permutevar8x32_epi32(__m256i(v), lanes_));
  }

 private:
  __m256i lanes_;
};

#else

inline Doubles as_doubles(const std::int32_t* from) {
  return __builtin_convertvector(load<HalfInts>(from), Doubles);
}
inline LaneBits above(Ints a, Ints b) { return fold<Fold::any_bit>((a > b) & Ints{1, 2, 4, 8}); }
inline LaneBits at_least(Doubles a, Doubles b) { return (a[0] >= b[0]) | (a[1] >= b[1]) << 1; }

class Compress {
 public:
  explicit Compress(LaneBits chosen) : lanes_(kChosenLanes[chosen]) {}
  void operator()(Ints v, void* to) const {
    store(to, Ints{v[lanes_ & 3], v[lanes_ >> 8 & 3], v[lanes_ >> 16 & 3], v[lanes_ >> 24 & 3]});
  }

 private:
  std::uint64_t lanes_;
};

#endif

template <class T>
class Thresholds {
 public:
  Thresholds() = default;
  explicit Thresholds(const std::int32_t* from) : ranks_(load<Ints>(from)) {
    // Each threshold fills both halves of a wide lane, so that the mask does too.
    if constexpr (sizeof(T) == 8) ranks_ = shuffled<Zipped<0>>(ranks_, ranks_);
  }

  Ints reached_by(std::int32_t rank) const { return ~below(rank); }
  Ints below(std::int32_t rank) const { return rank > ranks_; }

 private:
  Ints ranks_;
};

template <class V>
inline V add_where(Ints where, V sum, V x) {
  return sum + V(where & Ints(x));
}

#endif

inline LaneBits equal(Ints a, Ints b) {
  return ~(above(a, b) | above(b, a)) & first_lanes(kIntLanes);
}

inline std::size_t count_lanes(LaneBits bits) {
#if URWALD_VECTOR_BYTES == 16
  return 0x4332322132212110U >> 4 * bits & 7;  // Baseline x86 has no instruction for it.
#else
  return __builtin_popcount(bits);
#endif
}

/// `v` in the chosen lanes, and 0 in the others.
inline Ints in_lanes(LaneBits chosen, Ints v) {
  static constexpr std::int32_t kBits[] = {1,   2,   4,    8,    16,   32,   64,    128,
                                           256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
  return (load<Ints>(kBits) & static_cast<std::int32_t>(chosen)) != 0 ? v : 0;
}

/// A sum of doubles in eight interleaved parts, so that it rounds alike at every vector width.
inline constexpr std::size_t kOrderedLanes = 8;

template <class T>
struct LaneSum {
  static constexpr std::size_t kParts = std::is_integral_v<T> ? 1 : kOrderedLanes / kDoubleLanes;
  Vector<T> parts[kParts] = {};

  T total() {
    for (std::size_t half = kParts / 2; half > 0; half /= 2) {
      for (std::size_t p = 0; p < half; ++p) parts[p] += parts[p + half];
    }
    return fold<Fold::sum>(parts[0]);
  }
};
using OrderedSum = LaneSum<double>;
