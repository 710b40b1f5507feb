#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/detail/require.hpp"

namespace urwald::detail {

/// Sets of features that are permuted together. They may overlap.
struct FeatureGroups {
  std::vector<std::vector<std::uint32_t>> members;  ///< By group.
  std::vector<std::vector<std::uint32_t>> layers;   ///< Each lists groups that share no feature.

  /// With no groups `given`, each feature is one.
  FeatureGroups(const std::vector<std::vector<std::uint32_t>>& given, std::size_t features)
      : members(given) {
    for (std::uint32_t j = 0; given.empty() && j < features; ++j) members.push_back({j});
    std::vector<std::size_t> first_free(features);
    for (std::uint32_t group = 0; group < members.size(); ++group) {
      std::size_t layer = 0;
      for (const std::uint32_t feature : members[group]) {
        require(feature < features, "group ", group, " has the column ", feature,
                ", but there are ", features, " columns");
        layer = std::max(layer, first_free[feature]);
      }
      for (const std::uint32_t feature : members[group]) first_free[feature] = layer + 1;
      if (layer == layers.size()) layers.emplace_back();
      layers[layer].push_back(group);
    }
  }
};

}  // namespace urwald::detail
