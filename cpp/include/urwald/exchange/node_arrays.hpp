#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <string>
#include <vector>

#include "urwald/limits.hpp"
#include "urwald/model/schema.hpp"
#include "urwald/model/tree.hpp"
#include "urwald/model/tree_draft.hpp"

namespace urwald {

/// A tree as parallel arrays by node, the form that other libraries and drawings want. The root is
/// node 0.
struct NodeArrays {
  static constexpr std::int64_t kNone = -1;  ///< The children and the feature of a leaf.

  std::vector<std::int64_t> left;
  std::vector<std::int64_t> right;
  std::vector<std::int64_t> feature;
  std::vector<double> threshold;  ///< At or below it goes left; NaN in a leaf.
  std::vector<std::uint8_t> missing_left;
  std::vector<double> weight;  ///< Of the training rows under the node.
  std::vector<double> values;  ///< Nodes x width; above the leaves, their weighted mean.
  std::vector<LevelOrder> level_orders;
  std::vector<FeatureShare> importances;
  std::uint64_t seed = 0;
  std::vector<std::uint32_t> rows;  ///< The distinct training rows under the node; may be empty.
};

/// Keeps the tree's numbering, so children come after their parent. `width` is the forest's.
inline NodeArrays to_arrays(const Tree& tree, std::size_t width) {
  const std::size_t size = tree.size();
  NodeArrays out;
  out.left = out.right = out.feature = std::vector<std::int64_t>(size, NodeArrays::kNone);
  out.threshold.assign(size, std::numeric_limits<double>::quiet_NaN());
  out.missing_left.resize(size);
  out.weight.resize(size);
  out.values.resize(size * width);
  out.level_orders = tree.level_orders();
  out.importances = tree.importances();
  out.seed = tree.seed();
  out.rows = tree.row_counts();

  for (auto node = static_cast<NodeId>(size); node-- > 0;) {
    double* values = &out.values[node * width];
    if (tree.is_leaf(node)) {
      out.weight[node] = tree.weight(node);
      tree.for_each_value(node, [&](std::size_t k, double value) { values[k] = value; });
      continue;
    }
    const NodeId left = tree.left(node);
    const NodeId right = tree.right(node);
    out.left[node] = left;
    out.right[node] = right;
    out.feature[node] = tree.feature(node);
    out.threshold[node] = tree.threshold(node);
    out.missing_left[node] = tree.missing_left(node);
    out.weight[node] = out.weight[left] + out.weight[right];
    const double share = out.weight[node] > 0 ? out.weight[left] / out.weight[node] : 0.5;
    for (std::size_t k = 0; k < width; ++k) {
      values[k] =
          share * out.values[left * width + k] + (1 - share) * out.values[right * width + k];
    }
  }
  return out;
}

/// The number of splits above each node of to_arrays().
inline std::vector<std::int64_t> node_depths(const NodeArrays& arrays) {
  std::vector<std::int64_t> depths(arrays.left.size());
  for (std::size_t node = 0; node < depths.size(); ++node) {
    if (arrays.left[node] == NodeArrays::kNone) continue;
    depths[arrays.left[node]] = depths[arrays.right[node]] = depths[node] + 1;
  }
  return depths;
}

namespace detail {

inline void require_of_tree(bool holds, const char* rule) {
  if (!holds) throw std::invalid_argument(std::string("not a valid tree: ") + rule);
}

inline void check_arrays(const NodeArrays& in, const Schema& schema, std::size_t width) {
  const std::size_t size = in.left.size();
  require_of_tree(size > 0 && size * width < std::numeric_limits<std::uint32_t>::max(),
                  "it must have a node, and fewer than 2^32 values");
  check_limit(schema.features.size(), kMaxColumns, "columns");
  require_of_tree(width > 0 && (schema.task == Task::regression || width == schema.total_classes()),
                  "a leaf must have a value, and in classification one for each class");
  require_of_tree(in.right.size() == size && in.feature.size() == size &&
                      in.threshold.size() == size && in.missing_left.size() == size &&
                      in.weight.size() == size && in.values.size() == size * width &&
                      (in.rows.empty() || in.rows.size() == size),
                  "its arrays differ in length");
  std::size_t next_feature = 0;
  for (const LevelOrder& order : in.level_orders) {
    require_of_tree(next_feature <= order.feature && order.feature < schema.features.size(),
                    "level orders must be of ascending features");
    const auto levels = static_cast<std::int32_t>(schema.features[order.feature].levels.size());
    require_of_tree(schema.features[order.feature].kind == FeatureKind::categorical &&
                        order.positions.size() == static_cast<std::size_t>(levels) &&
                        std::all_of(order.positions.begin(), order.positions.end(),
                                    [&](auto p) { return LevelOrder::kUnseen <= p && p < levels; }),
                    "a level order does not fit its feature");
    next_feature = order.feature + 1;
  }
  for (const FeatureShare& importance : in.importances) {
    require_of_tree(importance.feature < schema.features.size(), "a feature is out of range");
  }
}

}  // namespace detail

/// Checks the arrays and packs them. Any numbering from root 0 will do; it is not kept.
inline Tree from_arrays(const NodeArrays& in, const Schema& schema, std::size_t width) {
  using detail::require_of_tree;
  detail::check_arrays(in, schema, width);
  const bool classifies = schema.task == Task::classification;
  TreeDraft draft;
  draft.level_orders = in.level_orders;
  draft.importances = in.importances;
  draft.seed = in.seed;
  draft.nodes.resize(1);

  struct Pending {
    std::size_t source;
    std::uint32_t place;
  };
  std::vector<bool> seen(in.left.size());
  for (std::vector<Pending> stack{{0, 0}}; !stack.empty();) {
    const auto [source, place] = stack.back();
    stack.pop_back();
    require_of_tree(source < seen.size() && !seen[source], "a child is out of range or shared");
    seen[source] = true;
    TreeDraft::Node node;
    if (in.left[source] == NodeArrays::kNone) {
      node.weight = in.weight[source];
      node.rows = in.rows.empty() ? 0 : in.rows[source];
      require_of_tree(std::isfinite(node.weight) && node.weight >= 0, "a leaf's weight is bad");
      node.first_value = static_cast<std::uint32_t>(draft.values.size());
      for (std::uint32_t k = 0; k < width; ++k) {
        const double value = in.values[source * width + k];
        if (classifies && value == 0) continue;
        if (classifies) draft.classes.push_back(k);
        draft.values.push_back(value);
        ++node.value_count;
      }
    } else {
      const auto feature = static_cast<std::size_t>(in.feature[source]);
      require_of_tree(feature < schema.features.size(), "a feature is out of range");
      require_of_tree(schema.features[feature].kind != FeatureKind::categorical ||
                          find_order(in.level_orders, feature) != nullptr,
                      "a categorical feature has no level order");
      require_of_tree(!std::isnan(in.threshold[source]), "a threshold is NaN");
      node.feature = static_cast<std::uint32_t>(feature);
      node.threshold = in.threshold[source];
      node.missing_left = in.missing_left[source] != 0;
      node.left = static_cast<std::uint32_t>(draft.nodes.size());
      draft.nodes.resize(draft.nodes.size() + 2);
      stack.push_back({static_cast<std::size_t>(in.right[source]), node.left + 1});
      stack.push_back({static_cast<std::size_t>(in.left[source]), node.left});
    }
    draft.nodes[place] = node;
  }
  return Tree(draft);
}

}  // namespace urwald
