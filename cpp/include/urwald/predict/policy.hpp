#pragma once

// How the trees' answers become the forest's.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "urwald/model/forest.hpp"
#include "urwald/model/leaf_votes.hpp"

namespace urwald {

/// Every tree's answer for a block of rows. Out of bag, the trees that drew a row are NaN.
struct TreeAnswers {
  const double* data = nullptr;
  std::size_t rows = 0;
  std::size_t trees = 0;
  std::size_t width = 0;

  double at(std::size_t row, std::size_t tree, std::size_t k = 0) const {
    return data[(row * trees + tree) * width + k];
  }
};

/// An aggregation of your own, which writes `rows` x `width` numbers to `out`. Several threads call
/// it at once, each on a block of a few megabytes; a row's result must depend on that row alone.
using Policy = std::function<void(const TreeAnswers& block, double* out)>;

inline void check_aggregation(Task task, Aggregation aggregation) {
  if (task == Task::regression && aggregation == Aggregation::vote) {
    throw std::invalid_argument("aggregation 'vote' is for classification only");
  }
  if (task == Task::classification &&
      (aggregation == Aggregation::median || aggregation == Aggregation::trimmed_mean)) {
    throw std::invalid_argument("aggregations 'median' and 'trimmed_mean' are for regression only");
  }
}

namespace detail {

inline bool is_robust(Aggregation aggregation) {
  return aggregation == Aggregation::median || aggregation == Aggregation::trimmed_mean;
}

/// How many of `count` sorted answers a robust mean drops at each end.
inline std::size_t trimmed(Aggregation aggregation, std::size_t count) {
  return aggregation == Aggregation::median ? (count - 1) / 2 : count / 10;
}

/// Of at least one value, in ascending order.
inline double robust_mean(Aggregation aggregation, const double* sorted, std::size_t count) {
  const std::size_t cut = trimmed(aggregation, count);
  return std::accumulate(sorted + cut, sorted + count - cut, 0.0) /
         static_cast<double>(count - 2 * cut);
}

/// The trees' weights, not normalised. If no tree has a positive score they all weigh the same.
class TreeWeights {
 public:
  explicit TreeWeights(const Forest& forest) : total_(static_cast<double>(forest.trees.size())) {
    if (forest.aggregation != Aggregation::oob_weighted) return;
    if (forest.tree_scores.size() != forest.trees.size()) {
      throw std::invalid_argument(
          "aggregation 'oob_weighted' needs each tree's out-of-bag score: fit with oob_score=True, "
          "or in C++ fill Forest::tree_scores from out_of_bag()");
    }
    double total = 0;
    for (const double score : forest.tree_scores) total += of_score(score);
    if (total == 0) return;
    scores_ = forest.tree_scores.data();
    total_ = total;
  }

  static double of_score(double score) { return score > 0 ? score : 0; }

  double operator[](std::size_t tree) const {
    return scores_ != nullptr ? of_score(scores_[tree]) : 1;
  }
  double total() const { return total_; }

 private:
  const double* scores_ = nullptr;
  double total_;
};

inline void add_vote(const Schema& schema, const LeafAnswers& answers, std::uint32_t answer,
                     double* sums) {
  for_each_vote(schema, answers, answer, [&](std::uint32_t k) { sums[k] += 1; });
}

/// Adds `weight` times the leaf of each of `count` rows to that row's `width` sums.
inline void add_leaves(const Tree& tree, const Word* leaves, std::size_t count, double weight,
                       double* sums, std::size_t width) {
  const LeafAnswers& answers = tree.answers();
  if (width == 1 && !answers.classifies()) {
    const double* values = answers.values().data();
    for (std::size_t i = 0; i < count; ++i) sums[i] += weight * values[Packing::key(leaves[i])];
    return;
  }
  for (std::size_t i = 0; i < count; ++i, sums += width) {
    answers.for_each(Packing::key(leaves[i]),
                     [&](std::uint32_t k, double value) { sums[k] += weight * value; });
  }
}

}  // namespace detail

/// Each tree's share in the forest's mean: equal, unless the aggregation is `oob_weighted`.
inline std::vector<double> tree_weights(const Forest& forest) {
  const detail::TreeWeights weights(forest);
  std::vector<double> shares(forest.trees.size());
  for (std::size_t i = 0; i < shares.size(); ++i) shares[i] = weights[i] / weights.total();
  return shares;
}

}  // namespace urwald
