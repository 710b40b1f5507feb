#pragma once

// Lays a tree out for the SHAP kernel (shap.simd.hpp), which has the mathematics.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <unordered_map>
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
};

/// A tree as depth-first tours, one for each component of its answer. A tour skips the subtrees
/// where its component is 0, so the cost follows the classes present and not all classes.
class ShapTour {
 public:
  struct Stop {
    NodeId node = 0;  ///< Reached by edges[node].
    bool is_leaf = false;
    double value = 0;  ///< In a leaf.
  };
  struct Component {
    std::uint32_t index = 0;
    double mean = 0;  ///< Over the training weight.
    std::vector<Stop> stops;
  };

  std::vector<std::uint32_t> features;  ///< Those that the tree tests.
  std::vector<ShapEdge> edges;          ///< By child.
  std::vector<Component> components;
  std::vector<QuadraturePoint> rule;
  std::size_t depth = 0;

  ShapTour() = default;

  /// `answer(leaf, visit)` calls `visit(component, value)`. If every leaf has every component,
  /// `centre` measures the values from their mean, so that a large offset costs no precision.
  template <class Answer>
  ShapTour(const Tree& tree, const Answer& answer, bool centre) : edges(tree.size()) {
    std::vector<NodeId> parents(tree.size());
    const std::vector<Leaf> leaves = describe_edges(tree, parents);

    std::unordered_map<std::uint32_t, std::size_t> places;
    for (const Leaf& leaf : leaves) {
      answer(leaf.node, [&](std::uint32_t index, double value) {
        const auto [place, is_new] = places.try_emplace(index, components.size());
        if (is_new) components.push_back({index, 0, {}});
        components[place->second].mean += leaf.share * value;
        components[place->second].stops.push_back({leaf.node, true, value});
      });
    }
    std::vector<const Component*> visitors(tree.size());
    for (Component& component : components) {
      join_leaves(component, centre ? component.mean : 0, parents, visitors);
    }
  }

 private:
  struct Leaf {
    NodeId node;
    double share;  // Of the whole tree's weight.
  };

  static std::vector<double> node_weights(const Tree& tree) {
    std::vector<double> weights(tree.size());
    for (auto node = static_cast<NodeId>(tree.size()); node-- > 0;) {
      weights[node] = tree.is_leaf(node) ? tree.weight(node)
                                         : weights[tree.left(node)] + weights[tree.right(node)];
    }
    return weights;
  }

  /// Fills all but `components`, and returns the leaves from left to right.
  std::vector<Leaf> describe_edges(const Tree& tree, std::vector<NodeId>& parents) {
    struct Level {
      NodeId node;
      double share;
      std::size_t distinct;  // Features tested on the way here.
    };
    const std::vector<double> weights = node_weights(tree);
    std::unordered_map<std::uint32_t, std::uint32_t> columns;
    std::vector<std::uint32_t> last_tested;  // By column: the depth of its last edge on the path.
    std::vector<Level> path{{0, 1, 0}};
    std::vector<NodeId> pending{0};
    std::vector<Leaf> leaves;
    std::size_t most_distinct = 0;
    while (!pending.empty()) {
      const NodeId node = pending.back();
      pending.pop_back();
      if (ShapEdge& edge = edges[node]; node != 0) {
        for (; path.size() > edge.depth; path.pop_back()) {
          last_tested[edges[path.back().node].column] = edges[path.back().node].earlier;
        }
        edge.earlier = std::exchange(last_tested[edge.column], edge.depth);
        const ShapEdge& before = edges[path[edge.earlier].node];
        edge.share_before = before.share_before * before.share;
        path.push_back({node, path.back().share * edge.share,
                        path.back().distinct + (edge.earlier == 0 ? 1 : 0)});
      }
      if (tree.is_leaf(node)) {
        leaves.push_back({node, path.back().share});
        depth = std::max(depth, path.size() - 1);
        most_distinct = std::max(most_distinct, path.back().distinct);
        continue;
      }
      const auto [column, is_new] = columns.try_emplace(tree.feature(node), features.size());
      if (is_new) {
        features.push_back(tree.feature(node));
        last_tested.push_back(0);
      }
      for (const NodeId child : {tree.right(node), tree.left(node)}) {
        ShapEdge& edge = edges[child];
        edge.threshold = tree.threshold(node);
        edge.share = weights[node] > 0 ? weights[child] / weights[node] : 0.5;
        edge.column = column->second;
        edge.depth = edges[node].depth + 1;
        edge.left = child == tree.left(node);
        edge.missing_left = tree.missing_left(node);
        parents[child] = node;
        pending.push_back(child);
      }
    }
    rule = gauss_legendre((most_distinct + 1) / 2);
    return leaves;
  }

  /// Puts before each leaf those of its ancestors that the tour has not passed yet.
  static void join_leaves(Component& component, double origin, const std::vector<NodeId>& parents,
                          std::vector<const Component*>& visitors) {
    std::vector<Stop> stops;
    stops.reserve(2 * component.stops.size());
    for (const Stop& leaf : component.stops) {
      if (leaf.node == 0) break;
      const auto first = static_cast<std::ptrdiff_t>(stops.size());
      stops.push_back({leaf.node, true, leaf.value - origin});
      for (NodeId up = parents[leaf.node]; up != 0 && visitors[up] != &component;
           up = parents[up]) {
        visitors[up] = &component;
        stops.push_back({up, false, 0});
      }
      std::reverse(stops.begin() + first, stops.end());
    }
    component.stops = std::move(stops);
  }
};

}  // namespace urwald::detail
