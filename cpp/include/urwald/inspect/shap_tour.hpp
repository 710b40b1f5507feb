#pragma once

// Lays a tree out for the SHAP kernel (shap.simd.hpp), which has the mathematics.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "urwald/inspect/quadrature.hpp"
#include "urwald/model/tree.hpp"

namespace urwald::detail {

/// The way from a split to one of its children.
struct ShapEdge {
  double threshold = 0;
  double share = 1;           ///< Of the split's training weight that came this way.
  double share_before = 1;    ///< The product of the shares above that test the same feature.
  std::uint32_t column = 0;   ///< Indexes ShapTour::features.
  std::uint32_t depth = 0;    ///< Of the child.
  std::uint32_t earlier = 0;  ///< The depth of the last such edge above, or 0.
  bool left = false;
  bool missing_left = false;
  bool to_leaf = false;
};

/// A tree as depth-first tours, one for each component of its answer. A tour skips the subtrees
/// where its component is 0, so the cost follows the classes present and not all classes.
struct ShapTour {
  struct Component {
    double mean = 0;                   ///< Over the training weight.
    std::vector<std::uint32_t> stops;  ///< Index `edges`.
    std::vector<double> values;        ///< Of the leaves among the stops.
  };

  std::vector<std::uint32_t> features;  ///< Those that the tree tests.
  std::vector<ShapEdge> edges;          ///< Depth first. The first stands for the root.
  std::vector<Component> components;
  std::vector<QuadraturePoint> rule;
  std::size_t depth = 0;

  /// The memory that a copy takes.
  std::size_t bytes() const {
    const auto of = [](const auto& items) { return items.size() * sizeof items[0]; };
    std::size_t total = sizeof(ShapTour) + of(features) + of(edges) + of(components) + of(rule);
    for (const Component& component : components) {
      total += of(component.stops) + of(component.values);
    }
    return total;
  }
};

/// A tour with the scratch space to lay out one tree after another.
class ShapTourMaker : public ShapTour {
 public:
  ShapTourMaker(std::size_t table_columns, std::size_t width) : columns_(table_columns, kUntested) {
    components.resize(width);
  }

  /// `answer(leaf, visit)` calls `visit(component, value)`. If every leaf has every component,
  /// `centre` measures the values from their mean, so that a large offset costs no precision.
  template <class Answer>
  void load(const Tree& tree, const Answer& answer, bool centre) {
    reset(tree);
    std::size_t most_distinct = 0;
    NodeId node = 0;
    for (std::uint32_t edge = 1;; ++edge) {
      if (tree.is_leaf(node)) {
        edges[edge - 1].to_leaf = true;
        depth = std::max(depth, path_.size() - 1);
        most_distinct = std::max<std::size_t>(most_distinct, path_.back().distinct);
        answer(node, [&](std::uint32_t k, double value) { add_leaf(components[k], value); });
        if (!leave_left_child()) break;
        node = descend(tree, edge, false);
      } else {
        node = descend(tree, edge, true);
      }
    }
    if (rule.size() != (most_distinct + 1) / 2) rule = gauss_legendre((most_distinct + 1) / 2);
    for (Component& component : components) {
      for (double& value : component.values) value -= centre ? component.mean : 0;
    }
  }

 private:
  static constexpr std::uint32_t kUntested = 0xFFFFFFFF;

  struct Level {
    double share;  // Of the whole tree's weight.
    NodeId node;
    std::uint32_t edge;
    std::uint32_t distinct;  // Features tested on the way here.
  };

  void reset(const Tree& tree) {
    for (const std::uint32_t feature : features) columns_[feature] = kUntested;
    features.clear();
    last_tested_.clear();
    for (Component& component : components) {
      component.mean = 0;
      component.stops.clear();
      component.values.clear();
    }
    edges.resize(tree.size());
    path_.assign(1, {1, 0, 0, 0});
    depth = 0;
    weights_.resize(tree.size());
    for (auto node = static_cast<NodeId>(tree.size()); node-- > 0;) {
      // A leaf is its own child, so both sums can be read without a branch.
      const NodeId left = tree.left(node);
      const double either[2] = {tree.weight(node),
                                weights_[left] + weights_[left + (left != node)]};
      weights_[node] = either[left != node];
    }
  }

  /// Describes the edge from the end of the path to a child, which it returns.
  NodeId descend(const Tree& tree, std::uint32_t index, bool left) {
    const Level& above = path_.back();
    const NodeId child = left ? tree.left(above.node) : tree.right(above.node);
    std::uint32_t& column = columns_[tree.feature(above.node)];
    if (column == kUntested) {
      column = static_cast<std::uint32_t>(features.size());
      features.push_back(tree.feature(above.node));
      last_tested_.push_back(0);
    }
    const auto level = static_cast<std::uint32_t>(path_.size());
    const std::uint32_t earlier = std::exchange(last_tested_[column], level);
    const ShapEdge& before = edges[path_[earlier].edge];
    const double share = weights_[above.node] > 0 ? weights_[child] / weights_[above.node] : 0.5;
    edges[index] = {tree.threshold(above.node),
                    share,
                    before.share_before * before.share,
                    column,
                    level,
                    earlier,
                    left,
                    tree.missing_left(above.node)};
    const Level below{above.share * share, child, index, above.distinct + (earlier == 0 ? 1 : 0)};
    path_.emplace_back() = below;
    return child;
  }

  /// Climbs to the lowest split whose right child is still to come. False if there is none.
  bool leave_left_child() {
    while (path_.size() > 1) {
      const ShapEdge& edge = edges[path_.back().edge];
      last_tested_[edge.column] = edge.earlier;
      path_.pop_back();
      if (edge.left) return true;
    }
    return false;
  }

  /// Extends a tour to the end of the path. It has passed the edges up to its last stop already.
  void add_leaf(Component& component, double value) {
    component.mean += path_.back().share * value;
    component.values.push_back(value);
    const std::uint32_t last = component.stops.empty() ? 0 : component.stops.back();
    std::size_t level = path_.size();
    while (path_[level - 1].edge > last) --level;
    for (; level < path_.size(); ++level) component.stops.push_back(path_[level].edge);
  }

  std::vector<std::uint32_t> columns_;      // By feature.
  std::vector<std::uint32_t> last_tested_;  // By column: the depth of its last edge on the path.
  std::vector<double> weights_;             // By node.
  std::vector<Level> path_;
};

}  // namespace urwald::detail
