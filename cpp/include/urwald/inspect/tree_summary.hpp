#pragma once

#include <cstddef>
#include <numeric>
#include <vector>

#include "urwald/model/forest.hpp"

namespace urwald {

/// One tree as a forest of its own, which knows nothing of the training rows.
inline Forest single_tree(const Forest& forest, std::size_t index) {
  Forest single;
  single.schema = forest.schema;
  single.trees = {forest.trees.at(index)};
  single.width = forest.width;
  single.estimates_target = forest.estimates_target;
  single.criterion = forest.criterion;
  single.seed = forest.seed;
  return single;
}

/// Each feature's share of the decrease in impurity, averaged over the trees that have a split.
inline std::vector<double> impurity_importance(const Forest& forest) {
  std::vector<double> shares(forest.schema.features.size());
  for (const auto& tree : forest.trees) {
    for (const FeatureShare& entry : tree->importances()) shares[entry.feature] += entry.share;
  }
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  if (total > 0) {
    for (double& share : shares) share /= total;
  }
  return shares;
}

}  // namespace urwald
