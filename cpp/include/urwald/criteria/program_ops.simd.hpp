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
  if constexpr (kOp == Op::multiply) return a * b;
  if constexpr (kOp == Op::divide) return a / b;
  if constexpr (kOp == Op::power) return pow(a, b);
  if constexpr (kOp == Op::minimum) return a <= kInfinite ? lane_min(a, b) : a;
  if constexpr (kOp == Op::maximum) return a <= kInfinite ? lane_max(a, b) : a;
  if constexpr (kOp == Op::less) return a < b ? splat<Doubles>(1) : Doubles{};
  if constexpr (kOp == Op::less_equal) return a <= b ? splat<Doubles>(1) : Doubles{};
  if constexpr (kOp == Op::equal) return a == b ? splat<Doubles>(1) : Doubles{};
  if constexpr (kOp == Op::where) return a != 0 ? b : c;
}

template <Op kOp, std::size_t kCount>
[[gnu::always_inline]] inline void compute_all(double* to, const double* a, const double* b,
                                               const double* c) {
  URWALD_UNROLL for (std::size_t i = 0; i < kCount; i += kDoubleLanes) {
    store(to + i, compute<kOp>(load<Doubles>(a + i), load<Doubles>(b + i), load<Doubles>(c + i)));
  }
}

/// Applies an operation that has operands to `kCount` numbers. `to` may be one of the operands.
template <std::size_t kCount>
[[gnu::always_inline]] inline void apply(Op op, double* to, const double* a, const double* b,
                                         const double* c) {
#define URWALD_CASE(name) \
  case Op::name:          \
    return compute_all<Op::name, kCount>(to, a, b, c)
  switch (op) {
    URWALD_CASE(abs);
    URWALD_CASE(sqrt);
    URWALD_CASE(exp);
    URWALD_CASE(log);
    URWALD_CASE(log2);
    URWALD_CASE(floor);
    URWALD_CASE(add);
    URWALD_CASE(subtract);
    URWALD_CASE(multiply);
    URWALD_CASE(divide);
    URWALD_CASE(power);
    URWALD_CASE(minimum);
    URWALD_CASE(maximum);
    URWALD_CASE(less);
    URWALD_CASE(less_equal);
    URWALD_CASE(equal);
    URWALD_CASE(where);
    default:
      __builtin_unreachable();
  }
#undef URWALD_CASE
}
