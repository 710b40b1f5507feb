// Vectors of the instruction set's own width. Arithmetic, comparisons and `mask ? a : b` are the
// compiler's; here is what it has no operator for.

template <class T, std::size_t Bytes>
struct VectorOf {
  typedef T Type __attribute__((vector_size(Bytes)));  // NOLINT(modernize-use-using)
};
template <class T, std::size_t Bytes = URWALD_VECTOR_BYTES>
using Vector = typename VectorOf<T, Bytes>::Type;

using Ints = Vector<std::int32_t>;
using Words = Vector<std::uint32_t>;
using Floats = Vector<float>;
using Doubles = Vector<double>;
using Longs = Vector<std::int64_t>;
using HalfInts = Vector<std::int32_t, URWALD_VECTOR_BYTES / 2>;  ///< As many lanes as Doubles.

inline constexpr std::size_t kIntLanes = URWALD_VECTOR_BYTES / 4;
inline constexpr std::size_t kDoubleLanes = URWALD_VECTOR_BYTES / 8;

template <class V>
using Lane = std::decay_t<decltype(std::declval<V>()[0])>;
template <class V>
inline constexpr std::size_t kLanes = sizeof(V) / sizeof(Lane<V>);

template <class V>
inline V load(const void* from) {
  V v;
  std::memcpy(&v, from, sizeof v);
  return v;
}

template <class V>
inline void store(void* to, V v) {
  std::memcpy(to, &v, sizeof v);
}

/// `x` in every lane.
template <class V>
inline V splat(Lane<V> x) {
  return x - V{};
}

template <class V>
inline V lane_min(V a, V b) {
  return a < b ? a : b;
}

template <class V>
inline V lane_max(V a, V b) {
  return a > b ? a : b;
}
