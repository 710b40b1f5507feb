#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "urwald/data/check_dataset.hpp"
#include "urwald/data/dataset.hpp"
#include "urwald/data/fingerprint.hpp"
#include "urwald/detail/parallel.hpp"
#include "urwald/detail/portion.hpp"
#include "urwald/detail/scratch.hpp"
#include "urwald/inspect/importance_options.hpp"
#include "urwald/inspect/tree_importance.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/predict/leaf_finder.hpp"

namespace urwald {
namespace detail {

/// Fills mean, deviation and normalized from per_tree.
inline void summarize(Importance& result, std::size_t groups) {
  std::vector<double> counts(groups);
  const auto for_each_score = [&](const auto& visit) {
    for (std::size_t first = 0; first < result.per_tree.size(); first += groups) {
      for (std::size_t g = 0; g < groups; ++g) {
        if (!std::isnan(result.per_tree[first + g])) visit(g, result.per_tree[first + g]);
      }
    }
  };
  std::vector<double> scales(groups);  // Keep the squares from overflowing.
  result.mean = result.deviation = result.normalized = counts;
  for_each_score([&](std::size_t g, double score) {
    result.mean[g] += score;
    scales[g] = std::max(scales[g], std::abs(score));
    ++counts[g];
  });
  require(*std::max_element(counts.begin(), counts.end()) > 0,
          "no tree can be scored: each has no row out of its bag, or the metric is not finite");
  for (std::size_t g = 0; g < groups; ++g) result.mean[g] /= counts[g];
  for_each_score([&](std::size_t g, double score) {
    const double gap = scales[g] > 0 ? (score - result.mean[g]) / scales[g] : 0;
    result.deviation[g] += gap * gap;
  });
  for (std::size_t g = 0; g < groups; ++g) {
    result.deviation[g] = scales[g] * std::sqrt(result.deviation[g] / std::max(counts[g] - 1, 1.0));
    result.normalized[g] = result.mean[g] / (result.deviation[g] > 0 ? result.deviation[g] : 1);
  }
}

}  // namespace detail

/// Breiman's importance: for each tree, the rise in its error when a feature is permuted among the
/// rows that it never drew, or among held-out rows. Errors are weighted by the dataset's weights;
/// out of the bag these default to the weights at fit.
inline Importance permutation_importance(const Forest& forest, const Dataset& data,
                                         const ImportanceOptions& options = {},
                                         const Execution& execution = {}) {
  using namespace detail;
  constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
  check_table(forest, data.table);
  Dataset checked = data;
  checked.schema = forest.schema;
  check_dataset(checked);
  require(
      !options.out_of_bag || forest.sampling.rows > 0,
      "this forest does not know which rows its trees drew: give held-out rows, with oob=False");
  if (options.out_of_bag) require_training_data(forest, checked, unmeasured(execution));
  const TreeImportance scorer(forest, checked, options);
  const FeatureGroups groups(options.groups, data.table.columns());
  const RandomAccessTable table(forest.schema, data.table, unmeasured(execution));

  const std::size_t trees = forest.trees.size();
  const std::size_t width = groups.members.size();
  Importance result;
  result.per_tree.resize(trees * width);
  std::vector<std::uint32_t> times_scored(options.per_row ? data.table.rows() : 0);
  result.per_row.resize(times_scored.size() * width);

  // Single rows' sums take a few trees at a time, in order, so as not to depend on the threads.
  PerThread<TreePermuter> permuters(execution);
  std::vector<RowRises> by_row(options.per_row ? 2 * thread_count(execution) : 0);
  const auto score_trees = [&](std::size_t first, std::size_t count, const Execution& part) {
    parallel_for(count, part, [&](std::size_t i, const Worker& worker) {
      TreePermuter& permuter = permuters.get(worker, table, groups, data.table.columns());
      double* scores = result.per_tree.data() + (first + i) * width;
      RowRises* rises = options.per_row ? &by_row[i] : nullptr;
      if (!scorer.score(first + i, permuter, worker, scores, rises)) {
        std::fill_n(scores, width, kNaN);
      }
    });
    for (std::size_t i = 0; options.per_row && i < count; ++i) {
      for (const std::uint32_t row : by_row[i].scored) ++times_scored[row];
      for (const auto [row, g, loss] : by_row[i].rises) result.per_row[row * width + g] += loss;
    }
  };
  for_each_portion(trees, options.per_row ? by_row.size() : trees, execution, score_trees);

  for (std::size_t i = 0; i < result.per_row.size(); ++i) {
    const std::uint32_t times = times_scored[i / width];
    result.per_row[i] = times > 0 ? result.per_row[i] / times : kNaN;
  }
  summarize(result, width);
  return result;
}

}  // namespace urwald
