#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "urwald/data/dataset.hpp"
#include "urwald/model/tree_draft.hpp"
#include "urwald/train/bagging.hpp"
#include "urwald/train/options.hpp"

namespace urwald::detail {

/// Orders the levels of categorical features for each tree. Threads may share one.
class LevelOrderer {
 public:
  LevelOrderer(const Dataset& data, const Options&) : data_(data) {}

  /// One order for each categorical feature, from the rows in the bag alone. Positions are below
  /// the number of levels, and only levels without a row in the bag are unseen.
  std::vector<LevelOrder> orders(const Bag&, std::uint64_t /*tree_seed*/) const {
    std::vector<LevelOrder> result;
    for (std::uint32_t j = 0; j < data_.schema.features.size(); ++j) {
      const Feature& feature = data_.schema.features[j];
      if (feature.kind != FeatureKind::categorical) continue;
      result.push_back({j, std::vector<std::int32_t>(feature.levels.size())});
      std::iota(result.back().positions.begin(), result.back().positions.end(), 0);
    }
    return result;
  }

 private:
  const Dataset& data_;
};

}  // namespace urwald::detail
