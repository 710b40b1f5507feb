#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace urwald {

/// A tree's order of the levels of one categorical feature. The tree splits that feature on the
/// position in this order, so each split sends a subset of the levels left.
struct LevelOrder {
  static constexpr std::int32_t kUnseen = -1;  ///< A level that the tree treats as missing.

  std::uint32_t feature = 0;
  std::vector<std::int32_t> positions;  ///< By level; levels may share a position.
};

/// The order of `feature` among `orders`, which ascend by feature; null if it has none.
inline const LevelOrder* find_order(const std::vector<LevelOrder>& orders, std::size_t feature) {
  const auto found = std::partition_point(orders.begin(), orders.end(),
                                          [&](const LevelOrder& o) { return o.feature < feature; });
  return found != orders.end() && found->feature == feature ? &*found : nullptr;
}

/// A feature's share of the decrease in impurity over one tree.
struct FeatureShare {
  std::uint32_t feature = 0;
  float share = 0;
};

/// A tree in a form that is easy to write, for growers, loaders and importers. Tree packs it.
struct TreeDraft {
  struct Node {
    double threshold = 0;    ///< A value (or a level's position) at or below it goes left.
    double weight = 0;       ///< Of the training rows in a leaf.
    std::uint32_t left = 0;  ///< 0 in a leaf; else above this node's index. Right is left + 1.
    std::uint32_t feature = 0;
    std::uint32_t first_value = 0;  ///< A leaf's range of `values` and `classes`.
    std::uint32_t value_count = 0;
    bool missing_left = false;
    std::uint32_t rows = 0;  ///< The distinct training rows in a leaf; 0 if not known.
  };

  std::vector<Node> nodes;  ///< The root is first.
  std::vector<double> values;
  /// In classification the class of each value, ascending within a leaf; else empty.
  std::vector<std::uint32_t> classes;
  std::vector<LevelOrder> level_orders;   ///< By ascending feature.
  std::vector<FeatureShare> importances;  ///< By ascending feature; they sum to 1 or are absent.
  std::uint64_t seed = 0;                 ///< Everything random about the tree, its bag included.
};

}  // namespace urwald
