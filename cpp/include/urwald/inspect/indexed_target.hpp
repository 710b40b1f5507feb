#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "urwald/data/dataset.hpp"
#include "urwald/inspect/leaf_distributions.hpp"

namespace urwald::detail {

/// One output of the training target, as it lies in the leaves.
struct IndexedTarget {
  std::vector<double> values;  ///< By rank: distinct and ascending.
  std::vector<LeafDistributions> trees;
};

/// By output.
inline std::vector<IndexedTarget> index_target(const Forest& forest, const Dataset& data,
                                               const Execution& execution) {
  struct Ranked {
    std::uint32_t row;
    std::uint32_t rank;
  };
  const std::size_t rows = data.table.rows();
  std::vector<IndexedTarget> targets(forest.schema.outputs.size());
  std::vector<std::vector<Ranked>> orders(targets.size());
  parallel_for(targets.size(), execution, [&](std::size_t output, const Worker& worker) {
    std::vector<std::pair<double, std::uint32_t>> sorted(rows);
    for (std::uint32_t row = 0; row < rows; ++row) {
      sorted[row] = {data.values[row * targets.size() + output], row};
    }
    sort_polling(sorted, std::less<>(), worker);
    std::vector<double>& values = targets[output].values;
    for (const auto& [value, row] : sorted) {
      if (values.empty() || values.back() != value) values.push_back(value);
      orders[output].push_back({row, static_cast<std::uint32_t>(values.size() - 1)});
    }
    targets[output].trees.resize(forest.trees.size());
  });

  struct Scratch {
    Bag bag;
    std::vector<Ranked> drawn;
    Lists<Entry> nodes;
  };
  PerThread<Scratch> scratch(execution);
  const Bagger bagger(forest.sampling);
  std::vector<std::vector<NodeId>> by_tree = leaves_by_tree(forest, data.table, execution);
  parallel_for(forest.trees.size(), execution, [&](std::size_t tree, const Worker& worker) {
    Scratch& own = scratch.get(worker);
    bagger.draw(forest.trees[tree]->seed(), own.bag);
    const std::vector<NodeId> leaves = std::exchange(by_tree[tree], {});
    own.drawn.resize(rows);
    for (std::size_t output = 0; output < targets.size(); ++output) {
      worker.poll();
      std::size_t size = 0;
      for (const Ranked ranked : orders[output]) {
        own.drawn[size] = ranked;
        size += own.bag.draws[ranked.row] > 0 ? 1 : 0;
      }
      own.nodes.collect(forest.trees[tree]->size(), [&](const auto& add) {
        for (const auto [row, rank] : Span<const Ranked>(own.drawn.data(), size)) {
          add(leaves[row], Entry{rank, own.bag.weight(row)});
        }
      });
      for (NodeId node = 0; node < forest.trees[tree]->size(); ++node) {
        require(!own.nodes[node].empty() || !forest.trees[tree]->is_leaf(node),
                "a leaf holds no training row, so these rows did not grow this forest");
      }
      targets[output].trees[tree] = LeafDistributions(own.nodes);
    }
  });
  return targets;
}

}  // namespace urwald::detail
