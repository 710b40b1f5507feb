#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "urwald/detail/parallel.hpp"
#include "urwald/model/schema.hpp"
#include "urwald/split/search.hpp"
#include "urwald/train/frame.hpp"
#include "urwald/train/options.hpp"
#include "urwald/train/sapling.hpp"

namespace urwald::detail {

/// The options that shape a tree, with Breiman's defaults filled in.
struct GrowthRules {
  static constexpr std::size_t kNoLimit = std::numeric_limits<std::size_t>::max();

  Splitter splitter;
  std::size_t max_features;
  std::size_t min_rows_to_split;
  std::size_t max_depth;
  std::size_t max_leaves;
  std::vector<std::int8_t> monotonic;
  bool answers_everywhere = false;  ///< Gives inner nodes a leaf's values too, for pruning.

  // These two follow the weight of each tree's bag.
  LeafLimits leaf;
  double min_gain = -kInfinity;

  GrowthRules(const Options& options, const Schema& schema)
      : splitter(options.splitter),
        max_depth(options.max_depth.value_or(kNoLimit)),
        max_leaves(options.max_leaf_nodes.value_or(kNoLimit)),
        monotonic(options.monotonic),
        leaf{options.min_samples_leaf, 0} {
    const bool regression = schema.task == Task::regression;
    const std::size_t features = options.max_features_per_tree.value_or(schema.features.size());
    const auto root = static_cast<std::size_t>(std::sqrt(static_cast<double>(features)));
    max_features = options.max_features.value_or(regression ? features / 3 : root);
    max_features = std::clamp<std::size_t>(max_features, 1, features);
    min_rows_to_split = std::max(options.min_samples_split.value_or(regression ? 6 : 2),
                                 2 * std::min(leaf.rows, kNoLimit / 2));
  }
};

/// Grows trees, or parts of trees, on one thread.
class Grower {
 public:
  Grower() = default;
  Grower(const Grower&) = delete;
  Grower& operator=(const Grower&) = delete;
  virtual ~Grower() = default;

  /// Grows all that is below `root`, and uses up its rows.
  virtual void grow(Frame& root, const GrowthRules& rules, Sapling& sapling,
                    const Worker& worker) = 0;

  /// Splits only `root`, if it can be split. It becomes the larger child.
  virtual bool split_once(Frame& root, Frame& smaller, const GrowthRules& rules, Sapling& sapling,
                          const Worker& worker) = 0;
};

}  // namespace urwald::detail
