#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

#include "urwald/data/table.hpp"
#include "urwald/detail/random.hpp"
#include "urwald/model/forest.hpp"

namespace urwald::detail {

/// A hash of a row's cells: the same in any batch, layout and type.
inline std::uint64_t hash_row(const Forest& forest, const Table& table, std::size_t row) {
  std::uint64_t hash = forest.seed;
  const auto add = [&](std::size_t j, double cell) {
    if (cell == 0) return;
    std::uint64_t bits = ~std::uint64_t{0};
    if (forest.schema.features[j].holds(cell)) std::memcpy(&bits, &cell, sizeof bits);
    hash += derive_seed(bits, j);
  };
  if (table.layout() == Table::Layout::sparse) {
    const SparseRows& cells = table.sparse();
    for (auto i = cells.starts[row]; i < cells.starts[row + 1]; ++i) {
      add(cells.indices[i], cells.values[i]);
    }
  } else {
    for (std::size_t j = 0; j < table.columns(); ++j) add(j, table.at(row, j));
  }
  return hash;
}

/// Writes, for each output, the class with the highest of a row's `scores`, by the forest's tie
/// rule. `posterior()` gives the row's summed posteriors, and is called only if they are needed.
template <class Posterior>
void choose_classes(const Forest& forest, const Table& table, std::size_t row, const double* scores,
                    const Posterior& posterior, std::int32_t* chosen) {
  std::size_t offset = 0;
  for (const Output& output : forest.schema.outputs) {
    const std::size_t classes = output.classes.size();
    const double* score = scores + offset;
    std::size_t best = 0;
    double most = -std::numeric_limits<double>::infinity();
    for (std::size_t k = 0; k < classes; ++k) {
      best = score[k] > most ? k : best;
      most = score[k] > most ? score[k] : most;
    }
    const auto break_by = [&](const auto& merit) {
      for (std::size_t k = best + 1; k < classes; ++k) {
        if (score[k] == most && merit(k) > merit(best)) best = k;
      }
    };
    if (forest.tie_break != TieBreak::first && std::count(score, score + classes, most) > 1) {
      if (forest.tie_break == TieBreak::posterior) {
        break_by([sums = posterior() + offset](std::size_t k) { return sums[k]; });
      } else if (forest.tie_break == TieBreak::random) {
        const std::uint64_t hash = hash_row(forest, table, row);
        break_by([&](std::size_t k) { return derive_seed(hash, offset + k); });
      } else if (output.prior.size() == classes) {
        break_by([&](std::size_t k) { return output.prior[k]; });
      }
    }
    *chosen++ = static_cast<std::int32_t>(best);
    offset += classes;
  }
}

}  // namespace urwald::detail
