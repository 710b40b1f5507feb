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

namespace detail {

inline void paths_from_roots(const Forest& forest, const Table& table, const Execution& execution,
                             DecisionPaths& paths) {
  parallel_for(table.rows(), {1, execution.progress}, [&](std::size_t row, const Worker& worker) {
    for (std::size_t t = 0; t < forest.trees.size(); ++t) {
      worker.poll();
      const Tree& tree = *forest.trees[t];
      paths.nodes.push_back(paths.tree_starts[t]);
      for (NodeId node = 0; !tree.is_leaf(node);) {
        node = tree.child(node, cell_of(forest.schema, table, row, tree.feature(node)));
        paths.nodes.push_back(paths.tree_starts[t] + node);
      }
    }
    paths.starts[row + 1] = static_cast<std::int64_t>(paths.nodes.size());
  });
}

inline void paths_from_leaves(const Forest& forest, const Table& table, const Execution& execution,
                              DecisionPaths& paths) {
  const std::size_t trees = forest.trees.size();
  const std::vector<NodeId> leaves = apply(forest, table, execution);
  struct Link {
    NodeId parent;
    NodeId depth;
  };
  std::vector<std::vector<Link>> links(trees);
  parallel_for(trees, execution, [&](std::size_t t, const Worker&) {
    const Tree& tree = *forest.trees[t];
    links[t].resize(tree.size());
    for (NodeId node = 0; node < tree.size(); ++node) {
      if (tree.is_leaf(node)) continue;
      links[t][tree.left(node)] = links[t][tree.right(node)] = {node, links[t][node].depth + 1};
    }
  });

  // Calls `append(row, tree, leaf)`, tree by tree within blocks of rows.
  const auto for_each_leaf = [&](const auto& append) {
    for_each_range(forest, table, execution, 1024,
                   [&](std::size_t first, std::size_t count, const Worker& worker) {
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
  paths.nodes = zeros<std::int64_t>(paths.starts.back(), execution);
  std::vector<std::int64_t> ends = paths.starts;
  for_each_leaf([&](std::size_t row, std::size_t t, NodeId node) {
    const std::int64_t begin = ends[row];
    ends[row] += links[t][node].depth + 1;
    for (std::int64_t i = ends[row]; i-- > begin; node = links[t][node].parent) {
      paths.nodes[i] = paths.tree_starts[t] + node;
    }
  });
}

}  // namespace detail

inline DecisionPaths decision_path(const Forest& forest, const Table& table,
                                   const Execution& execution = {}) {
  detail::check_table(forest, table);
  DecisionPaths paths{std::vector<std::int64_t>(table.rows() + 1), {}, {0}};
  for (const auto& tree : forest.trees) {
    paths.tree_starts.push_back(paths.tree_starts.back() + static_cast<std::int64_t>(tree->size()));
  }

  // Noting every node's parent pays only if the rows pass a good part of the nodes.
  constexpr std::int64_t kNodesWorthAWalk = 256;
  const auto walks = static_cast<std::int64_t>(table.rows() * forest.trees.size());
  if (walks * kNodesWorthAWalk < paths.tree_starts.back()) {
    detail::paths_from_roots(forest, table, execution, paths);
  } else {
    detail::paths_from_leaves(forest, table, execution, paths);
  }
  return paths;
}

}  // namespace urwald
