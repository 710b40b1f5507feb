// What each operation of a program computes. Special values are treated as NumPy treats them.

template <Op kOp>
[[gnu::always_inline]] inline Doubles compute(Doubles a, [[maybe_unused]] Doubles b,
                                              [[maybe_unused]] Doubles c) {
  if constexpr (kOp == Op::abs) return abs(a);
  if constexpr (kOp == Op::sqrt) return sqrt(a);
  if constexpr (kOp == Op::exp) return exp(a);
  if constexpr (kOp == Op::log) return any_log(a);
  if constexpr (kOp == Op::log2) return any_log<true>(a);
  if constexpr (kOp == Op::floor) return floor(a);
  if constexpr (kOp == Op::add) return a + b;
  if constexpr (kOp == Op::subtract) return a - b;
  if constexpr (kOp == Op::subtract_from) return b - a;
  if constexpr (kOp == Op::multiply) return a * b;
  if constexpr (kOp == Op::divide) return a / b;
  if constexpr (kOp == Op::divide_into) return b / a;
  if constexpr (kOp == Op::power) return pow(a, b);
  if constexpr (kOp == Op::minimum) return a <= kInfinite ? lane_min(a, b) : a;
  if constexpr (kOp == Op::maximum) return a <= kInfinite ? lane_max(a, b) : a;
  if constexpr (kOp == Op::less) return a < b ? splat<Doubles>(1) : Doubles{};
  if constexpr (kOp == Op::less_equal) return a <= b ? splat<Doubles>(1) : Doubles{};
  if constexpr (kOp == Op::equal) return a == b ? splat<Doubles>(1) : Doubles{};
  if constexpr (kOp == Op::where) return a != 0 ? b : c;
}

/// Long formulas are kept out of line, where they do not take the registers of the short ones.
template <Op kOp>
[[gnu::noinline]] void compute_in_memory(std::size_t count, double* a, const double* b) {
  for (std::size_t i = 0; i < count; i += kDoubleLanes) {
    store(a + i, compute<kOp>(load<Doubles>(a + i), load<Doubles>(b + i), Doubles{}));
  }
}

template <Op kOp, std::size_t kVectors>
[[gnu::always_inline]] inline void compute_all(Doubles (&a)[kVectors], const double* b,
                                               const double* c) {
  if constexpr (kOp >= Op::exp && (kOp <= Op::floor || kOp == Op::power)) {
    alignas(Doubles) double copy[kVectors * kDoubleLanes];
    URWALD_UNROLL for (std::size_t v = 0; v < kVectors; ++v) store(copy + v * kDoubleLanes, a[v]);
    compute_in_memory<kOp>(kVectors * kDoubleLanes, copy, b);
    URWALD_UNROLL for (std::size_t v = 0; v < kVectors; ++v) {
      a[v] = load<Doubles>(copy + v * kDoubleLanes);
    }
  } else {
    URWALD_UNROLL for (std::size_t v = 0; v < kVectors; ++v) {
      const std::size_t i = v * kDoubleLanes;
      a[v] = compute<kOp>(a[v], load<Doubles>(b + i), load<Doubles>(c + i));
    }
  }
}

/// Replaces the first operand of an operation by the result. `output` leaves it as it is.
template <std::size_t kVectors>
[[gnu::always_inline]] inline void apply(Op op, Doubles (&a)[kVectors], const double* b,
                                         const double* c) {
#define URWALD_CASE(name) \
  case Op::name:          \
    return compute_all<Op::name>(a, b, c)
  switch (op) {
    URWALD_CASE(abs);
    URWALD_CASE(sqrt);
    URWALD_CASE(exp);
    URWALD_CASE(log);
    URWALD_CASE(log2);
    URWALD_CASE(floor);
    URWALD_CASE(add);
    URWALD_CASE(subtract);
    URWALD_CASE(subtract_from);
    URWALD_CASE(multiply);
    URWALD_CASE(divide);
    URWALD_CASE(divide_into);
    URWALD_CASE(power);
    URWALD_CASE(minimum);
    URWALD_CASE(maximum);
    URWALD_CASE(less);
    URWALD_CASE(less_equal);
    URWALD_CASE(equal);
    URWALD_CASE(where);
    case Op::output:
      return;
    default:
      __builtin_unreachable();
  }
#undef URWALD_CASE
}
