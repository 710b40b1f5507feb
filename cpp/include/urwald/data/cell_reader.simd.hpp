/// Some adjacent cells of type T. Compilers convert well only from one width to the next.
template <class T>
inline Doubles load_cells(const char* from) {
  const auto cells = load<Vector<T, sizeof(T) * kDoubleLanes>>(from);
  if constexpr (sizeof(T) < 4) {
    using Shorts = Vector<std::conditional_t<sizeof(T) == 1, std::int16_t, T>, 2 * kDoubleLanes>;
    const HalfInts ints = __builtin_convertvector(__builtin_convertvector(cells, Shorts), HalfInts);
    return __builtin_convertvector(ints, Doubles);
  } else {
    return __builtin_convertvector(cells, Doubles);
  }
}

/// Turns a square's rows into its columns.
inline void transpose(Doubles (&square)[kDoubleLanes]) {
  URWALD_UNROLL for (std::size_t round = 1; round < kDoubleLanes; round *= 2) {
    Doubles zipped[kDoubleLanes];
    URWALD_UNROLL for (std::size_t i = 0; i < kDoubleLanes / 2; ++i) {
      zipped[2 * i] = shuffled<Zipped<0>>(square[i], square[i + kDoubleLanes / 2]);
      zipped[2 * i + 1] = shuffled<Zipped<1>>(square[i], square[i + kDoubleLanes / 2]);
    }
    URWALD_UNROLL for (std::size_t i = 0; i < kDoubleLanes; ++i) square[i] = zipped[i];
  }
}

/// Reads kTileColumns adjacent columns of a row-major matrix, from `first` on, to arrays that are
/// `stride` apart.
template <class T>
void read_tile(Column first, Span<const std::uint32_t> rows, double* to, std::size_t stride) {
  for (std::size_t i = 0; i < rows.size(); i += kDoubleLanes) {
    const char* from[kDoubleLanes];
    URWALD_UNROLL for (std::size_t r = 0; r < kDoubleLanes; ++r) {
      const std::uint32_t row = rows[std::min(i + r, rows.size() - 1)];
      from[r] = static_cast<const char*>(first.data) + row * first.stride;
      __builtin_prefetch(from[r] + kCacheLine);  // Too many rows for the processor to follow.
    }
    URWALD_UNROLL for (std::size_t j = 0; j < kTileColumns; j += kDoubleLanes) {
      Doubles square[kDoubleLanes];
      URWALD_UNROLL for (std::size_t r = 0; r < kDoubleLanes; ++r) {
        square[r] = load_cells<T>(from[r] + j * sizeof(T));
      }
      transpose(square);
      URWALD_UNROLL for (std::size_t c = 0; c < kDoubleLanes; ++c) {
        store(to + (j + c) * stride + i, square[c]);
      }
    }
  }
}

inline std::size_t count_nonzero(const double* cells, std::size_t count) {
  std::size_t zeros = 0;
  for (std::size_t i = 0; i < count; i += kDoubleLanes) {
    const Doubles x = load<Doubles>(cells + i);
    zeros += count_lanes(at_least(x, Doubles{}) & at_least(Doubles{}, x) & first_lanes(count - i));
  }
  return count - zeros;
}
