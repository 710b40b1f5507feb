#pragma once

// Minimal cost-complexity pruning (Breiman, Friedman, Olshen and Stone 1984): the subtree that
// minimises impurity + alpha x leaves, where impurity is the leaves' weighted mean.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <queue>
#include <utility>
#include <vector>

#include "urwald/model/tree_draft.hpp"

namespace urwald::detail {

/// Minimal cost-complexity pruning. Every node of `tree` has its weight and its leaf values, and
/// `gains` has each split's gain by node (0 for a leaf). Both lose the nodes that are cut away.
inline void prune(TreeDraft& tree, std::vector<double>& gains, double alpha) {
  if (alpha == 0) return;
  std::vector<TreeDraft::Node>& nodes = tree.nodes;
  // An alpha from the pruning path must cut its link however the two sums were rounded.
  const double price = alpha * nodes[0].weight * (1 + 1e-10);
  std::vector<double> profits(nodes.size());  // Of the best subtree under each node.
  for (std::size_t i = nodes.size(); i-- > 0;) {
    const std::uint32_t left = nodes[i].left;
    if (left != 0) profits[i] = std::max(0.0, gains[i] - price + profits[left] + profits[left + 1]);
  }

  std::vector<bool> kept(nodes.size());
  std::vector<std::uint32_t> places(nodes.size());
  kept[0] = true;
  std::uint32_t count = 0;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (!kept[i]) continue;
    if (profits[i] > 0) {
      kept[nodes[i].left] = kept[nodes[i].left + 1] = true;
    } else {
      const TreeDraft::Node& was = nodes[i];
      nodes[i] = {0, was.weight, 0, 0, was.first_value, was.value_count, false, was.rows};
      gains[i] = 0;
    }
    places[i] = count;
    nodes[count] = nodes[i];
    gains[count++] = gains[i];
  }
  nodes.resize(count);
  gains.resize(count);
  for (TreeDraft::Node& node : nodes) node.left = places[node.left];
}

/// The values of alpha at which a tree loses splits, ascending from 0.
struct PruningPath {
  std::vector<double> alphas{0};
  std::vector<double> rises{0};  ///< How far impurity is then above that of the whole tree.
};

/// Takes the same input as prune().
inline PruningPath pruning_path(const TreeDraft& tree, const std::vector<double>& gains) {
  struct Link {  // Splits that go at one alpha: their mean gain.
    double gain;
    double splits;
    bool operator<(const Link& other) const { return gain / splits < other.gain / other.splits; }
  };
  std::vector<std::priority_queue<Link>> below(tree.nodes.size());
  for (std::size_t i = tree.nodes.size(); i-- > 0;) {
    const std::uint32_t left = tree.nodes[i].left;
    if (left == 0) continue;
    auto links = std::exchange(below[left], {});
    auto fewer = std::exchange(below[left + 1], {});
    if (links.size() < fewer.size()) links.swap(fewer);
    for (; !fewer.empty(); fewer.pop()) links.push(fewer.top());
    // A link that is stronger than the split above it lasts until both go together.
    Link own{gains[i], 1};
    for (; !links.empty() && !(links.top() < own); links.pop()) {
      own = {own.gain + links.top().gain, own.splits + links.top().splits};
    }
    links.push(own);
    below[i] = std::move(links);
  }

  std::vector<Link> strongest_first;
  for (; !below[0].empty(); below[0].pop()) strongest_first.push_back(below[0].top());
  PruningPath path;
  for (auto link = strongest_first.rbegin(); link != strongest_first.rend(); ++link) {
    const double rise = std::max(0.0, link->gain) / tree.nodes[0].weight;
    path.alphas.push_back(rise / link->splits);
    path.rises.push_back(path.rises.back() + rise);
  }
  return path;
}

}  // namespace urwald::detail
