#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "urwald/predict/predict.hpp"

namespace urwald {

/// The nodes that rows pass, as a sparse matrix with a column for each node of each tree.
struct DecisionPaths {
  std::vector<std::int64_t> starts;       ///< Row r has nodes[starts[r] .. starts[r + 1] - 1].
  std::vector<std::int64_t> nodes;        ///< Ascending within a row.
  std::vector<std::int64_t> tree_starts;  ///< The column of each tree's root, then the total.
};

inline DecisionPaths decision_path(const Forest& forest, const Table& table,
                                   const Execution& execution = {}) {
  const std::size_t trees = forest.trees.size();
  const std::vector<NodeId> leaves = apply(forest, table, execution);
  DecisionPaths paths{std::vector<std::int64_t>(table.rows() + 1), {}, {0}};
  for (const auto& tree : forest.trees) {
    paths.tree_starts.push_back(paths.tree_starts.back() + static_cast<std::int64_t>(tree->size()));
  }

  struct Link {
    NodeId parent;
    NodeId depth;
  };
  std::vector<std::vector<Link>> links(trees);
  detail::parallel_for(trees, execution, [&](std::size_t t, const detail::Worker&) {
    const Tree& tree = *forest.trees[t];
    links[t].resize(tree.size());
    for (NodeId node = 0; node < tree.size(); ++node) {
      if (tree.is_leaf(node)) continue;
      links[t][tree.left(node)] = links[t][tree.right(node)] = {node, links[t][node].depth + 1};
    }
  });

  // Calls `append(row, tree, leaf)`, tree by tree within blocks of rows.
  const auto for_each_leaf = [&](const auto& append) {
    detail::for_each_range(forest, table, execution, 1024,
                           [&](std::size_t first, std::size_t count, const detail::Worker& worker) {
                             for (std::size_t t = 0; t < trees; ++t) {
                               worker.poll();
                               for (std::size_t row = first; row < first + count; ++row) {
                                 append(row, t, leaves[row * trees + t]);
                               }
                             }
                           });
  };
  for_each_leaf([&](std::size_t row, std::size_t t, NodeId leaf) {
    paths.starts[row + 1] += links[t][leaf].depth + 1;
  });
  std::partial_sum(paths.starts.begin(), paths.starts.end(), paths.starts.begin());
  paths.nodes.resize(paths.starts.back());
  std::vector<std::int64_t> ends = paths.starts;
  for_each_leaf([&](std::size_t row, std::size_t t, NodeId node) {
    const std::int64_t begin = ends[row];
    ends[row] += links[t][node].depth + 1;
    for (std::int64_t i = ends[row]; i-- > begin; node = links[t][node].parent) {
      paths.nodes[i] = paths.tree_starts[t] + node;
    }
  });
  return paths;
}

}  // namespace urwald
