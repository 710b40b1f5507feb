#pragma once

#include <cstddef>
#include <vector>

#include "urwald/detail/parallel.hpp"
#include "urwald/detail/simd.hpp"

namespace urwald::detail {

/// A view of a row-major matrix, or of a part of one.
template <class T>
struct Strided {
  T* data;
  std::size_t stride;

  T* operator[](std::size_t row) const { return data + row * stride; }
};

/// A row-major matrix, with zeros around it up to whole tiles, which is how add_product takes it.
class TiledMatrix {
 public:
  static constexpr std::size_t kTileRows = 4;
  static constexpr std::size_t kTileColumns = 32;

  TiledMatrix() = default;
  TiledMatrix(std::size_t rows, std::size_t columns)
      : stride_(pieces(columns, kTileColumns) * kTileColumns + kSkew),
        cells_(pieces(rows, kTileRows) * kTileRows * stride_) {}

  double* operator[](std::size_t row) { return cells_.data() + row * stride_; }
  const double* operator[](std::size_t row) const { return cells_.data() + row * stride_; }

  Strided<const double> from(std::size_t row, std::size_t column) const {
    return {(*this)[row] + column, stride_};
  }
  Strided<double> into(std::size_t row, std::size_t column) {
    return {(*this)[row] + column, stride_};
  }

 private:
  static constexpr std::size_t kSkew = 8;  // Keeps a column's cells out of one cache set.

  std::size_t stride_ = 0;
  std::vector<double> cells_;
};

}  // namespace urwald::detail

#define URWALD_KERNELS "urwald/inspect/matrix_product.simd.hpp"
#include "urwald/detail/each_isa.hpp"
