#pragma once

// Steps of the standard library that take longer on a large result than Ctrl-C may wait.

#include <algorithm>
#include <cstddef>
#include <vector>

#include "urwald/detail/parallel.hpp"

namespace urwald::detail {

template <class T>
std::vector<T> zeros(std::size_t size, const Execution& execution) {
  constexpr std::size_t kPiece = std::size_t{1} << 22;
  if (size <= kPiece) return std::vector<T>(size);
  std::vector<T> values;
  values.reserve(size);
  parallel_for(pieces(size, kPiece), {1, execution.progress}, [&](std::size_t i, const Worker&) {
    values.resize(std::min(size, (i + 1) * kPiece));
  });
  return values;
}

/// std::stable_sort, which polls the worker.
template <class T, class Less>
void sort_polling(std::vector<T>& values, const Less& less, const Worker& worker) {
  std::size_t comparisons = 0;
  std::stable_sort(values.begin(), values.end(), [&](const T& a, const T& b) {
    if (++comparisons % (1 << 16) == 0) worker.poll();
    return less(a, b);
  });
}

}  // namespace urwald::detail
