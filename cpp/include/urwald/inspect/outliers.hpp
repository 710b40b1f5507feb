#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <mutex>
#include <numeric>
#include <vector>

#include "urwald/inspect/neighbors.hpp"

namespace urwald {
namespace detail {

/// Reorders `values`, which must not be empty.
inline double median_of(std::vector<double>& values) {
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::nth_element(values.begin(), middle, values.end());
  return values.size() % 2 == 1 ? *middle
                                : (*middle + *std::max_element(values.begin(), middle)) / 2;
}

/// Centres the scores of `rows` on their median, and divides them by a robust estimate of their
/// standard deviation: from the median deviation, or from the mean deviation if that is 0.
inline void standardise(std::vector<double>& scores, const std::vector<std::uint32_t>& rows) {
  if (rows.empty()) return;
  std::vector<double> values(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) values[i] = scores[rows[i]];
  const double centre = median_of(values);
  for (double& value : values) value = std::abs(value - centre);
  const double mean =
      std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(rows.size());
  const double median = median_of(values);
  const double spread = median > 0 ? 1.4826 * median : 1.2533 * mean;
  for (const std::uint32_t row : rows)
    scores[row] = spread > 0 ? (scores[row] - centre) / spread : 0;
}

/// For each row, the sum over the rows of its class of the square of the number of leaves that the
/// two share. This takes time in proportion to the leaves' sizes.
inline std::vector<double> squares_by_rows(const Neighbors& neighbors,
                                           Span<const std::int32_t> classes,
                                           const Execution& execution) {
  std::vector<double> sums(neighbors.rows());
  const auto trees = static_cast<double>(neighbors.forest().trees.size());
  neighbors.for_each_row(nullptr, {}, execution, [&](std::size_t row, Span<Entry> mates) {
    double sum = 0;
    for (const auto [other, proximity] : mates) {
      sum += classes[other] == classes[row] ? proximity * proximity : 0;
    }
    sums[row] = std::round(sum * trees * trees);
  });
  return sums;
}

/// The same as a sum over pairs of trees, of the rows of the class that share the row's leaf in
/// both. This takes time in proportion to the number of trees, however large the leaves are.
inline std::vector<double> squares_by_trees(const Neighbors& neighbors,
                                            Span<const std::int32_t> classes,
                                            const Execution& execution) {
  const LeafIndex& index = neighbors.index(Closeness::proximity, execution);
  const auto leaves = leaves_by_tree(neighbors.forest(), neighbors.training().table, execution);
  std::vector<double> sums(neighbors.rows());  // Whole numbers, so the order of adding is free.
  std::mutex mutex;
  parallel_for(index.size(), execution, [&](std::size_t tree, const Worker& worker) {
    std::vector<std::uint32_t> rows = index[tree].items;
    std::vector<Span<std::uint32_t>> groups;  // Of `rows`, with one leaf and one class.
    const auto by_class = [&](std::uint32_t a, std::uint32_t b) { return classes[a] < classes[b]; };
    for (NodeId node = 0; node < index[tree].nodes(); ++node) {
      const Span<std::uint32_t> leaf(rows.data() + index[tree].starts[node],
                                     index[tree].of(node).size());
      if (!std::is_sorted(leaf.begin(), leaf.end(), by_class)) {
        std::stable_sort(leaf.begin(), leaf.end(), by_class);
      }
      for (std::uint32_t* first = leaf.begin(); first != leaf.end(); first = groups.back().end()) {
        groups.emplace_back(first, std::upper_bound(first, leaf.end(), *first, by_class) - first);
      }
    }
    std::vector<std::uint64_t> shared(rows.size());  // Beside `rows`, over the earlier trees.
    std::vector<NodeId> theirs(rows.size());
    std::vector<std::uint32_t> counts;
    for (std::size_t other = 0; other < tree; ++other) {
      worker.poll();
      counts.resize(std::max(counts.size(), index[other].nodes()));
      for (std::size_t i = 0; i < rows.size(); ++i) theirs[i] = leaves[other][rows[i]];
      for (const Span<std::uint32_t> group : groups) {
        const std::size_t first = group.begin() - rows.data();
        const std::size_t last = first + group.size();
        for (std::size_t i = first; i < last; ++i) ++counts[theirs[i]];
        for (std::size_t i = first; i < last; ++i) shared[i] += counts[theirs[i]];
        for (std::size_t i = first; i < last; ++i) counts[theirs[i]] = 0;
      }
    }
    const std::lock_guard lock(mutex);
    for (const Span<std::uint32_t> group : groups) {
      for (const std::uint32_t& row : group) {
        sums[row] += static_cast<double>(group.size() + 2 * shared[&row - rows.data()]);
      }
    }
  });
  return sums;
}

}  // namespace detail

/// Breiman's outlier score of each training row: the reciprocal of the sum of its squared
/// proximities to the rows of its class, itself included, standardised within that class. Without
/// labels all rows are one class. A row of weight 0 scores NaN.
inline std::vector<double> outlier_scores(const Neighbors& neighbors,
                                          const Execution& execution = {}) {
  const Dataset& data = neighbors.training();
  const bool labelled = data.schema.task == Task::classification && !data.labels.empty();
  detail::require(!labelled || data.schema.outputs.size() == 1,
                  "outlier scores need one class for each row, and y has several outputs: leave y "
                  "out to score each row among all");
  const std::vector<std::int32_t> one_class(labelled ? 0 : neighbors.rows());
  const Span<const std::int32_t> labels = labelled ? data.labels : one_class;

  const detail::LeafIndex& index = neighbors.index(Closeness::proximity, execution);
  std::vector<double> scores = 2 * mean_leaf(index) > static_cast<double>(index.size())
                                   ? detail::squares_by_trees(neighbors, labels, execution)
                                   : detail::squares_by_rows(neighbors, labels, execution);
  std::vector<std::vector<std::uint32_t>> classes(labelled ? data.schema.total_classes() : 1);
  for (std::uint32_t row = 0; row < scores.size(); ++row) {
    if (scores[row] > 0) classes[labels[row]].push_back(row);
    scores[row] = scores[row] > 0 ? 1 / scores[row] : std::numeric_limits<double>::quiet_NaN();
  }
  for (const std::vector<std::uint32_t>& rows : classes) detail::standardise(scores, rows);
  return scores;
}

}  // namespace urwald
