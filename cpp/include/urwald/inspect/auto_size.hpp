#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <numeric>
#include <utility>

#include "urwald/inspect/out_of_bag.hpp"
#include "urwald/train/trainer.hpp"

namespace urwald {

/// When a forest has enough trees. It grows by half at a time, and stops once the mean out-of-bag
/// error over the last quarter of its trees is within `tolerance` of that over the quarter before.
/// Since the excess error falls as 1 / trees, about twice the tolerance is then left to gain.
struct Settling {
  std::size_t least_trees = 100;
  std::size_t most_trees = 2000;
  double tolerance = 0.005;  ///< Relative. In classification half a row's error is added to it.
};

namespace detail {

inline bool has_settled(const OutOfBag& oob, double tolerance) {
  const std::size_t quarter = oob.curve.size() / 4;
  const auto mean_until = [&](const double* end) {
    return std::accumulate(end - quarter, end, 0.0) / static_cast<double>(quarter);
  };
  const double* end = oob.curve.data() + oob.curve.size();
  const double last = mean_until(end);
  const auto rows = std::count_if(oob.weights.begin(), oob.weights.end(),
                                  [](double weight) { return weight > 0; });
  if (rows == 0) return true;  // A single row or group is in every bag, however many there are.
  const double grain = oob.classes.empty() ? 0 : 0.5 / static_cast<double>(rows);
  constexpr double kExactFit = 1 - 1e-12;  // What is left of the error is rounding.
  return std::abs(mean_until(end - quarter) - last) <= tolerance * last + grain ||
         (oob.classes.empty() && oob.score >= kExactFit);
}

}  // namespace detail

/// Adds trees to `forest`, which is the trainer's blank with any number of its first trees, until
/// the out-of-bag error of their mean has settled.
inline Forest grow_until_settled(Forest forest, const Trainer& trainer, const Dataset& data,
                                 const Execution& execution = {}, const Settling& rule = {}) {
  detail::require(4 <= rule.least_trees && rule.least_trees <= rule.most_trees &&
                      rule.most_trees <= kMaxTrees && rule.tolerance >= 0,
                  "settling needs 4 <= least_trees <= most_trees, and a tolerance of at least 0");
  detail::require(forest.estimates_target,
                  "n_estimators=\"auto\" watches the out-of-bag error, which has no meaning when "
                  "the criterion chooses the leaf values: give a number of trees");
  detail::require_rows_out(Bagger(forest.sampling));
  const Aggregation aggregation = std::exchange(forest.aggregation, Aggregation::mean);
  const TieBreak tie_break = std::exchange(forest.tie_break, TieBreak::first);
  forest.tree_scores.clear();
  for (std::size_t size = std::max(rule.least_trees, forest.trees.size());;
       size = std::min(size + size / 2, rule.most_trees)) {
    trainer.add_trees(forest, forest.trees.size(), size - forest.trees.size(), execution);
    if (size >= rule.most_trees) break;
    if (detail::has_settled(out_of_bag(forest, data, execution), rule.tolerance)) break;
  }
  forest.aggregation = aggregation;
  forest.tie_break = tie_break;
  return forest;
}

/// As fit(), with the number of trees chosen by `rule` in place of Options::trees.
inline Forest fit_until_settled(const Dataset& data, const Options& options = {},
                                const Execution& execution = {}, const Settling& rule = {}) {
  const std::unique_ptr<Trainer> trainer = make_trainer(data, options, execution);
  return grow_until_settled(trainer->blank(), *trainer, data, execution, rule);
}

}  // namespace urwald
