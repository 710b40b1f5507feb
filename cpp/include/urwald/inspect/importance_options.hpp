#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "urwald/detail/span.hpp"
#include "urwald/inspect/leaf_loss.hpp"

namespace urwald {

/// What a metric scores: one tree's answers for some rows of the dataset.
struct ScoredRows {
  Span<const std::uint32_t> rows;
  Span<const double> answers;  ///< rows x Forest::width.
  Span<const double> weights;  ///< One for each of `rows`; empty if there are none.
};

struct ImportanceOptions {
  /// Whether the dataset is the training one, of which each tree is scored on the rows that it
  /// never drew. Otherwise every tree is scored on all of it.
  bool out_of_bag = true;

  /// Sets of features that are permuted together; they may overlap. Empty: each feature alone.
  std::vector<std::vector<std::uint32_t>> groups;

  /// By default misclassification or squared error, provided that the leaves estimate the target.
  std::optional<Loss> loss;

  /// In place of `loss`: one tree's error, or NaN to leave it out. Several threads call it at once.
  std::function<double(const ScoredRows&)> metric;

  bool per_row = false;    ///< Fill Importance::per_row. Needs a loss, not a metric.
  std::uint64_t seed = 0;  ///< Of the permutations.
};

struct Importance {
  std::vector<double> per_tree;  ///< trees x groups: the rise in error. NaN if a tree has no rows.

  // By group, over the trees that are not NaN.
  std::vector<double> mean;
  std::vector<double> deviation;   ///< With divisor trees - 1.
  std::vector<double> normalized;  ///< mean / deviation, or the mean where the deviation is 0.

  /// rows x groups: the mean rise in a row's loss over the trees that score it, or NaN if none
  /// does.
  std::vector<double> per_row;
};

}  // namespace urwald
