#pragma once

// A fingerprint is the sum over all cells of key(row) x key(column) x bits(cell), modulo 2^64. A
// sum can be taken in any order and a zero adds nothing, so layout, sparsity and threads do not
// matter. It guards against mistakes, not against an adversary.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "urwald/data/dataset.hpp"
#include "urwald/detail/parallel.hpp"
#include "urwald/detail/random.hpp"
#include "urwald/detail/require.hpp"
#include "urwald/detail/simd.hpp"
#include "urwald/model/forest.hpp"

namespace urwald {
namespace detail::fingerprinting {

inline constexpr std::size_t kCellsPerTask = std::size_t{1} << 16;
inline constexpr std::size_t kChunk = 16;
inline constexpr std::uint64_t kMissing = 0x7FF800007FF80001U;

inline std::uint64_t row_key(std::size_t row) { return derive_seed(1, row) | 1; }
inline std::uint64_t column_key(std::size_t column) { return derive_seed(2, column) | 1; }

/// The same for 0 and -0, and for every NaN. The fold keeps a product from losing the high bits.
inline std::uint64_t cell_bits(double cell) {
  const double positive_zero = cell + 0.0;
  std::uint64_t bits = 0;
  std::memcpy(&bits, &positive_zero, sizeof bits);
  bits ^= bits >> 32;
  return std::isnan(cell) ? kMissing : bits;
}

inline std::uint64_t cell_bits(double cell, const Feature& feature) {
  return feature.holds(cell) ? cell_bits(cell) : kMissing;
}

}  // namespace detail::fingerprinting
}  // namespace urwald

#define URWALD_KERNELS "urwald/data/fingerprint.simd.hpp"
#include "urwald/detail/each_isa.hpp"

namespace urwald {
namespace detail::fingerprinting {

/// The sum of `term(i, cells[i])` for i from `begin` up to `end`.
template <class Term>
std::uint64_t sum_terms(Column cells, std::size_t begin, std::size_t end, const Term& term) {
  return visit_dtype(cells.dtype, [&](auto zero) {
    std::uint64_t sum = 0;
    for (std::size_t i = begin; i < end; ++i) {
      sum += term(i, static_cast<double>(cells.get<decltype(zero)>(i)));
    }
    return sum;
  });
}

/// Cells `begin` .. `end` - 1 of a row or of a column, against the keys of the other direction.
inline std::uint64_t sum_line(Column cells, std::size_t begin, std::size_t end,
                              const std::uint64_t* keys) {
  std::size_t done = begin;
  const std::uint64_t sum = visit_dtype(cells.dtype, [&](auto zero) -> std::uint64_t {
    const std::size_t chunks = (end - begin) / kChunk;
    if (cells.stride != sizeof zero) return 0;
    done += chunks * kChunk;
    const char* const first = static_cast<const char*>(cells.data) + begin * sizeof zero;
    return URWALD_DISPATCH(sum_chunks<decltype(zero)>)(first, chunks, keys);
  });
  return sum + sum_terms(cells, done, end, [=](std::size_t i, double cell) {
           return keys[i - begin] * cell_bits(cell);
         });
}

/// Sums `part(begin, end)` over ranges of `step` items.
template <class Part>
std::uint64_t sum_ranges(std::size_t items, std::size_t step, const Execution& execution,
                         const Part& part) {
  std::atomic<std::uint64_t> sum{0};
  parallel_for(pieces(items, step), execution, [&](std::size_t task, const Worker&) {
    sum += part(task * step, std::min(items, (task + 1) * step));
  });
  return sum;
}

inline std::uint64_t sum_by_rows(const Table& table, const Schema& schema,
                                 const Execution& execution) {
  std::vector<std::uint64_t> keys(table.columns());
  for (std::size_t j = 0; j < keys.size(); ++j) keys[j] = column_key(j);
  const bool sparse = table.layout() == Table::Layout::sparse;
  const SparseRows& entries = table.sparse();
  const auto sum_row = [&](std::size_t row) {
    if (sparse) {
      return sum_terms(entries.values, entries.starts[row], entries.starts[row + 1],
                       [&](std::size_t i, double cell) {
                         const auto j = static_cast<std::size_t>(entries.indices[i]);
                         return keys[j] * cell_bits(cell, schema.features[j]);
                       });
    }
    const Column first = table.column(0);
    const Column cells{
        static_cast<const char*>(first.data) + static_cast<std::ptrdiff_t>(row) * first.stride,
        first.dtype, table.column_stride()};
    return sum_line(cells, 0, keys.size(), keys.data());
  };
  const std::size_t row_cells = sparse ? entries.starts[table.rows()] / table.rows() : keys.size();
  const std::size_t step = kCellsPerTask / (row_cells + 1) + 1;
  return sum_ranges(table.rows(), step, execution, [&](std::size_t begin, std::size_t end) {
    std::uint64_t sum = 0;
    for (std::size_t row = begin; row < end; ++row) sum += row_key(row) * sum_row(row);
    return sum;
  });
}

inline std::uint64_t sum_by_columns(const Table& table, const Schema& schema,
                                    const Execution& execution) {
  const std::size_t step = std::max<std::size_t>(kCellsPerTask / table.columns(), 64);
  return sum_ranges(table.rows(), step, execution, [&](std::size_t begin, std::size_t end) {
    std::vector<std::uint64_t> keys(end - begin);
    for (std::size_t row = begin; row < end; ++row) keys[row - begin] = row_key(row);
    std::uint64_t sum = 0;
    for (std::size_t j = 0; j < table.columns(); ++j) {
      const Feature& feature = schema.features[j];
      const auto level_term = [&](std::size_t row, double cell) {
        return keys[row - begin] * cell_bits(cell, feature);
      };
      sum += column_key(j) * (feature.kind == FeatureKind::numeric
                                  ? sum_line(table.column(j), begin, end, keys.data())
                                  : sum_terms(table.column(j), begin, end, level_term));
    }
    return sum;
  });
}

/// Never 0, which stands for a fingerprint that is not known.
inline std::uint64_t finish(std::uint64_t sum, std::size_t rows, std::size_t columns) {
  return std::max<std::uint64_t>(derive_seed(derive_seed(sum, rows), columns), 1);
}

}  // namespace detail::fingerprinting

/// The same for all tables that hold the same numbers and gaps, whatever their type and layout.
inline std::uint64_t fingerprint(const Table& table, const Schema& schema,
                                 const Execution& execution = {}) {
  namespace parts = detail::fingerprinting;
  detail::require(table.columns() == schema.features.size(), "X has ", table.columns(),
                  " columns, but the forest has ", schema.features.size(), " features");
  if (table.rows() == 0 || table.columns() == 0)
    return parts::finish(0, table.rows(), table.columns());
  const auto numeric = [](const Feature& feature) { return feature.kind == FeatureKind::numeric; };
  const bool by_rows =
      table.layout() == Table::Layout::sparse ||
      (table.layout() == Table::Layout::matrix && table.columns() >= parts::kChunk &&
       std::abs(table.column_stride()) < std::abs(table.column(0).stride) &&
       std::all_of(schema.features.begin(), schema.features.end(), numeric));
  const std::uint64_t sum = by_rows ? parts::sum_by_rows(table, schema, execution)
                                    : parts::sum_by_columns(table, schema, execution);
  return parts::finish(sum, table.rows(), table.columns());
}

/// Of the labels, or of the values.
inline std::uint64_t target_fingerprint(const Dataset& data, const Execution& execution = {}) {
  const bool labels = data.schema.task == Task::classification;
  Schema one_column;
  one_column.features.resize(1);
  return fingerprint(labels ? Table::column_major(data.labels.data(), data.labels.size(), 1)
                            : Table::column_major(data.values.data(), data.values.size(), 1),
                     one_column, execution);
}

/// Throws std::invalid_argument unless `table` holds the rows that `forest` was fitted on.
inline void require_training_table(const Forest& forest, const Table& table,
                                   const Execution& execution = {}) {
  detail::require(forest.table_fingerprint != 0,
                  "this model has no one training table: it was merged, imported or warm-started "
                  "on other rows, or is one tree taken from a forest");
  detail::require(forest.sampling.rows == 0 || table.rows() == forest.sampling.rows,
                  "X is not the training table: it has ", table.rows(),
                  " rows, and the forest was fitted on ", forest.sampling.rows);
  detail::require(fingerprint(table, forest.schema, execution) == forest.table_fingerprint,
                  "X is not the training table: the forest was fitted on other values, or on "
                  "these rows in another order");
}

/// The same, for the table and the target.
inline void require_training_data(const Forest& forest, const Dataset& data,
                                  const Execution& execution = {}) {
  require_training_table(forest, data.table, execution);
  detail::require(data.schema.task == forest.schema.task,
                  "y is not the training target: the forest was fitted for ",
                  forest.schema.task == Task::regression ? "regression" : "classification");
  detail::require(target_fingerprint(data, execution) == forest.target_fingerprint,
                  "y is not the training target: the forest was fitted on other values");
}

}  // namespace urwald
