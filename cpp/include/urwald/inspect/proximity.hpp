#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

#include "urwald/inspect/neighbors.hpp"

namespace urwald {

struct ClosenessOptions {
  Closeness closeness = Closeness::proximity;
  /// Keeps each row's k closest; of equally close ones, the first.
  std::optional<std::size_t> k;
  /// A result with more entries, of 12 bytes each, is refused.
  std::size_t max_entries = 250'000'000;
};

/// Compressed sparse rows, with a column for each training row.
struct ClosenessMatrix {
  std::vector<std::int64_t> starts;
  std::vector<std::int32_t> indices;  ///< Ascending within a row.
  std::vector<double> values;
};

/// Rows x k, the closest first.
struct NearestRows {
  std::vector<std::int32_t> indices;
  std::vector<double> values;
};

namespace detail {

inline void sort_by_slot(Span<Entry> mates) {
  std::sort(mates.begin(), mates.end(), [](Entry a, Entry b) { return a.slot < b.slot; });
}

inline void require_room(std::size_t entries, const ClosenessOptions& options) {
  require(entries <= options.max_entries, "the result would hold about ", entries,
          " entries, and max_entries is ", options.max_entries,
          ": keep only the k closest of each row, pass fewer rows, or raise max_entries");
}

/// Each row's number of entries, or else an upper bound if that is small. A sample comes first, so
/// that a result far beyond the limit is refused at once.
inline std::vector<std::int64_t> room_by_row(const Neighbors& neighbors, const Table* table,
                                             const ClosenessOptions& options,
                                             const Execution& execution) {
  constexpr std::size_t kSample = 256;
  constexpr std::size_t kFew = 256;
  const std::size_t rows = table != nullptr ? table->rows() : neighbors.rows();
  const std::size_t most = std::min(options.k.value_or(neighbors.rows()), neighbors.rows());
  const bool fits = rows * most <= options.max_entries;
  std::vector<std::int64_t> room(rows, static_cast<std::int64_t>(most));
  if (fits && most <= kFew) return room;

  const auto count = [&](std::size_t step) {
    std::atomic<std::size_t> total{0};
    neighbors.for_each_row(table, {options.closeness, {}, Tally::Order::any, step}, execution,
                           [&](std::size_t row, Span<Entry> mates) {
                             const std::size_t size = std::min(mates.size(), most);
                             room[row] = static_cast<std::int64_t>(size);
                             total += size;
                           });
    return total * step;
  };
  if (!fits && rows > 4 * kSample) {
    const std::size_t estimate = count((rows / kSample) | 1);
    if (estimate / 3 * 2 > options.max_entries) require_room(estimate, options);
  }
  require_room(count(1), options);
  return room;
}

inline ClosenessMatrix closeness_matrix(const Neighbors& neighbors, const Table* table,
                                        const ClosenessOptions& options,
                                        const Execution& execution) {
  require(options.k.value_or(1) > 0, "k must be at least 1");
  std::vector<std::int64_t> sizes = room_by_row(neighbors, table, options, execution);
  ClosenessMatrix matrix{std::vector<std::int64_t>(sizes.size() + 1), {}, {}};
  std::partial_sum(sizes.begin(), sizes.end(), matrix.starts.begin() + 1);
  matrix.indices = zeros<std::int32_t>(matrix.starts.back(), execution);
  matrix.values = zeros<double>(matrix.starts.back(), execution);

  const RowQuery query{options.closeness, options.k,
                       options.k ? Tally::Order::any : Tally::Order::ascending};
  neighbors.for_each_row(table, query, execution, [&](std::size_t row, Span<Entry> mates) {
    if (options.k) sort_by_slot(mates);
    // The bound matters only if the caller's rows changed since they were counted.
    sizes[row] = std::min(sizes[row], static_cast<std::int64_t>(mates.size()));
    for (std::int64_t i = 0; i < sizes[row]; ++i) {
      matrix.indices[matrix.starts[row] + i] = static_cast<std::int32_t>(mates[i].slot);
      matrix.values[matrix.starts[row] + i] = mates[i].amount;
    }
  });

  std::int64_t end = 0;  // Closes up the room that rows did not use.
  for (std::size_t row = 0; row < sizes.size(); end += sizes[row++]) {
    const std::int64_t from = std::exchange(matrix.starts[row], end);
    for (std::int64_t i = 0; from != end && i < sizes[row]; ++i) {
      matrix.indices[end + i] = matrix.indices[from + i];
      matrix.values[end + i] = matrix.values[from + i];
    }
  }
  matrix.starts.back() = end;
  matrix.indices.resize(end);
  matrix.values.resize(end);
  return matrix;
}

}  // namespace detail

/// The closeness of the training rows to one another.
inline ClosenessMatrix closeness_matrix(const Neighbors& neighbors,
                                        const ClosenessOptions& options = {},
                                        const Execution& execution = {}) {
  return detail::closeness_matrix(neighbors, nullptr, options, execution);
}

/// The closeness of the training rows to each row of `table`. With Closeness::weight and leaves
/// that hold means, its product with the training target is the mean of the trees' answers.
inline ClosenessMatrix closeness_matrix(const Neighbors& neighbors, const Table& table,
                                        const ClosenessOptions& options = {},
                                        const Execution& execution = {}) {
  return detail::closeness_matrix(neighbors, &table, options, execution);
}

/// The k closest training rows to each row of `table`. If fewer share a leaf with it, the first
/// other rows follow with a closeness of 0.
inline NearestRows nearest_rows(const Neighbors& neighbors, const Table& table, std::size_t k,
                                Closeness closeness = Closeness::weight,
                                const Execution& execution = {}) {
  std::vector<std::int32_t> spare;
  for (std::size_t row = 0; row < neighbors.rows() && spare.size() < k; ++row) {
    if (neighbors.takes_part(row)) spare.push_back(static_cast<std::int32_t>(row));
  }
  detail::require(k > 0, "k must be at least 1");
  detail::require(spare.size() == k, "k is ", k, ", but there are ", spare.size(),
                  " training rows");
  NearestRows nearest{detail::zeros<std::int32_t>(table.rows() * k, execution),
                      detail::zeros<double>(table.rows() * k, execution)};
  neighbors.for_each_row(
      &table, {closeness, k}, execution, [&](std::size_t row, Span<detail::Entry> mates) {
        for (std::size_t i = 0; i < mates.size(); ++i) {
          nearest.indices[row * k + i] = static_cast<std::int32_t>(mates[i].slot);
          nearest.values[row * k + i] = mates[i].amount;
        }
        if (mates.size() < k) detail::sort_by_slot(mates);
        for (std::size_t at = mates.size(), next = 0, mate = 0; at < k; ++next) {
          if (mate < mates.size() && static_cast<std::int32_t>(mates[mate].slot) == spare[next]) {
            ++mate;
          } else {
            nearest.indices[row * k + at++] = spare[next];
          }
        }
      });
  return nearest;
}

}  // namespace urwald
