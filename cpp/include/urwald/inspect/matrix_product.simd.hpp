/// out += aᵀ b, where a is `terms` x `rows` and b is `terms` x `columns`, both padded to whole
/// tiles. Each entry adds its terms in order, whatever the vectors' width.
inline void add_product(Strided<const double> a, Strided<const double> b, Strided<double> out,
                        std::size_t terms, std::size_t rows, std::size_t columns) {
  constexpr std::size_t kRows = TiledMatrix::kTileRows;
  constexpr std::size_t kVectors = URWALD_VECTOR_BYTES == 64 ? 4 : 2;  // What the registers hold.
  for (std::size_t column = 0; column < columns; column += kVectors * kDoubleLanes) {
    for (std::size_t row = 0; row < rows; row += kRows) {
      Doubles sums[kRows * kVectors] = {};
      for (std::size_t term = 0; term < terms; ++term) {
#pragma GCC unroll 16
        for (std::size_t i = 0; i < kRows * kVectors; ++i) {
          sums[i] += a[term][row + i / kVectors] *
                     load<Doubles>(b[term] + column + i % kVectors * kDoubleLanes);
        }
      }
#pragma GCC unroll 16
      for (std::size_t i = 0; i < kRows * kVectors; ++i) {
        double* to = out[row + i / kVectors] + column + i % kVectors * kDoubleLanes;
        store(to, load<Doubles>(to) + sums[i]);
      }
    }
  }
}
