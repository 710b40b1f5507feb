#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "urwald/model/forest.hpp"

namespace urwald {

class Criterion;

/// Which thresholds of a drawn feature are candidates.
enum class Splitter : std::uint8_t {
  best,    ///< All of them: CART.
  random,  ///< One, uniform between the node's extremes: extra trees.
  blind,   ///< As `random` on one feature, never looking at the target: a non-adaptive forest.
};

/// How to grow a forest. The defaults are Breiman's; rows are counted once however often drawn.
struct Options {
  std::size_t trees = 500;
  std::uint64_t seed = 0;
  std::shared_ptr<const Criterion> criterion;  ///< Null: Gini, or squared error.
  Splitter splitter = Splitter::best;

  std::optional<std::size_t> max_features;  ///< floor(sqrt(M)), or floor(M / 3) in regression.
  std::optional<std::size_t> max_features_per_tree;
  std::optional<std::size_t> min_samples_split;  ///< 2, or 6 in regression.
  std::size_t min_samples_leaf = 1;
  double min_weight_fraction_leaf = 0;
  std::optional<std::size_t> max_depth;
  std::optional<std::size_t> max_leaf_nodes;
  double min_impurity_decrease = 0;
  double ccp_alpha = 0;
  std::vector<std::int8_t> monotonic;  ///< By feature: -1, 0 or 1. Empty for none.

  bool bootstrap = true;
  Sampling sampling = Sampling::uniform;
  std::optional<std::size_t> sample_count;  ///< Draws for a tree, or else
  std::optional<double> sample_share;       ///< the same as a share of the rows.
  /// By class, those of several outputs side by side: a row weighs their product. Empty for none.
  std::vector<double> class_weights;
  bool balance_each_bag = false;

  Aggregation aggregation = Aggregation::mean;
  TieBreak tie_break = TieBreak::first;
};

}  // namespace urwald
