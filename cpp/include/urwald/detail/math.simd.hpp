// Elementary functions, good to a few units in the last place. They use IEEE arithmetic alone, so
// unlike the C library's they give the same bits on every platform and at every vector width.

using Quads = Vector<std::uint64_t>;

inline constexpr double kInfinite = std::numeric_limits<double>::infinity();
inline constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kLog2OfE = 1.4426950408889634;
// ln 2 in two parts; the first is short enough for its product with an exponent to be exact.
inline constexpr double kLn2High = 0x1.62e42feep-1;
inline constexpr double kLn2Low = 0x1.a39ef35793c76p-33;
/// A small number plus this is rounded to a whole one, which the low bits of the sum then hold.
inline constexpr double kRounder = 0x1.8p52;

inline Quads bits_of(Doubles x) { return load<Quads>(&x); }
inline Doubles from_bits(Quads bits) { return load<Doubles>(&bits); }

inline Doubles abs(Doubles x) { return from_bits(bits_of(x) << 1 >> 1); }

inline Doubles sqrt(Doubles x) {
#if URWALD_VECTOR_BYTES == 64
  return _mm512_maskz_sqrt_pd(0xFF, x);
#elif URWALD_VECTOR_BYTES == 32
  return _mm256_sqrt_pd(x);
#elif defined(__x86_64__)
  return _mm_sqrt_pd(x);
#else
  return Doubles{std::sqrt(x[0]), std::sqrt(x[1])};
#endif
}

inline Doubles floor(Doubles x) {
  const Doubles shift = x < 0 ? splat<Doubles>(-0x1p52) : splat<Doubles>(0x1p52);
  const Doubles nearest = abs(x) < 0x1p52 ? (x + shift) - shift : x;
  return nearest > x ? nearest - 1 : nearest;
}

/// A positive normal number as 2^exponent m, with m between sqrt(1/2) and sqrt(2).
struct LogParts {
  Doubles exponent;
  Doubles log_m;
};

inline LogParts log_parts(Doubles x) {
  constexpr std::uint64_t kOne = 0x3FF0000000000000U;
  constexpr std::uint64_t kRootHalf = 0x3FE6A09E667F3BCDU;
  const Quads biased = (bits_of(x) + (kOne - kRootHalf)) >> 52;
  const Doubles f = from_bits(bits_of(x) - (biased << 52) + kOne) - 1;
  // ln m = 2 atanh(s) = 2s (1 + z/3 + z²/5 + ...) with z = s², and 2s = f - sf.
  const Doubles s = f / (2 + f);
  const Doubles z = s * s;
  const Doubles z2 = z * z;
  const Doubles z4 = z2 * z2;
  const Doubles head = (2. / 3 + z * (2. / 5)) + z2 * (2. / 7 + z * (2. / 9));
  const Doubles tail = (2. / 11 + z * (2. / 13)) + z2 * (2. / 15 + z * (2. / 17)) + z4 * (2. / 19);
  return {from_bits(biased | bits_of(splat<Doubles>(0x1p52))) - (0x1p52 + 1023),
          f - s * (f - z * (head + z4 * tail))};
}

/// For positive, finite, normal numbers. Zero gives a finite result, so 0 * log(0) is 0.
inline Doubles log(Doubles x) {
  const LogParts parts = log_parts(x);
  return parts.exponent * kLn2High + (parts.log_m + parts.exponent * kLn2Low);
}

/// The logarithm of any number, to base 2 or e, with IEEE's answers outside the domain.
template <bool kBinary = false>
inline Doubles any_log(Doubles x) {
  const auto subnormal = x < std::numeric_limits<double>::min();
  const LogParts parts = log_parts(subnormal ? x * 0x1p54 : x);
  const Doubles exponent = subnormal ? parts.exponent - 54 : parts.exponent;
  const Doubles result = kBinary ? exponent + parts.log_m * kLog2OfE
                                 : exponent * kLn2High + (parts.log_m + exponent * kLn2Low);
  const Doubles outside = x == 0 ? splat<Doubles>(-kInfinite) : splat<Doubles>(kNotANumber);
  return x > 0 ? (x < kInfinite ? result : x) : outside;
}

/// 2^k for whole k from -1022 to 1023.
inline Doubles power_of_two(Doubles k) { return from_bits(bits_of(k + (kRounder + 1023)) << 52); }

inline Doubles exp(Doubles x) {
  constexpr double kBeyondRange = 750;
  const Doubles clipped =
      lane_max(splat<Doubles>(-kBeyondRange), lane_min(splat<Doubles>(kBeyondRange), x));
  const Doubles k = (clipped * kLog2OfE + kRounder) - kRounder;
  const Doubles r = (clipped - k * kLn2High) - k * kLn2Low;
  constexpr std::array<double, 13> kInverseFactorials{
      1. / 479001600, 1. / 39916800, 1. / 3628800, 1. / 362880, 1. / 40320, 1. / 5040, 1. / 720,
      1. / 120,       1. / 24,       1. / 6,       1. / 2,      1,          1};
  auto series = splat<Doubles>(1. / 6227020800);
  for (const double coefficient : kInverseFactorials) series = series * r + coefficient;
  // Scaling in two steps overflows and underflows where the result does.
  const Doubles half = (k * 0.5 + kRounder) - kRounder;
  return series * power_of_two(half) * power_of_two(k - half);
}

inline Doubles pow(Doubles x, Doubles y) {
  const Doubles one = splat<Doubles>(1);
  const Doubles size = abs(x) == 1 ? one : exp(y * any_log(abs(x)));
  const Doubles with_sign = floor(y * 0.5) * 2 == y ? size : -size;
  const Doubles fractional = x == -kInfinite ? size : splat<Doubles>(kNotANumber);
  const Doubles of_negative = floor(y) == y ? with_sign : fractional;
  return y == 0 ? one : (x < 0 ? of_negative : size);
}
