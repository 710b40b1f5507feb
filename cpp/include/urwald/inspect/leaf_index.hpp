#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include "urwald/detail/parallel.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/predict/interruptible.hpp"
#include "urwald/predict/leaf_finder.hpp"
#include "urwald/train/bagging.hpp"

namespace urwald::detail {

/// The rows of a bag, grouped by their leaf in one tree and ascending within it.
struct LeafMembers {
  std::vector<std::uint32_t> starts;  ///< By node, and one more: its range of `items`.
  std::vector<std::uint32_t> items;   ///< Rows.
  /// Beside `items`, their shares of the leaf's weight. Empty if a row is instead listed as often
  /// as it was drawn, which takes less memory.
  std::vector<double> shares;
  double mean_leaf = 0;  ///< The size of an entry's own leaf, on average.

  LeafMembers() = default;

  LeafMembers(const Tree& tree, const std::vector<NodeId>& leaves, const Bag& bag)
      : starts(tree.size() + 2) {
    const std::size_t draws = std::accumulate(bag.draws.begin(), bag.draws.end(), std::size_t{0});
    const bool repeat = bag.weights.empty() && draws <= 2 * leaves.size();
    const auto copies = [&](std::size_t row) {
      return repeat ? bag.draws[row] : std::uint32_t{bag.draws[row] > 0};
    };
    // A counting sort, in which starts[leaf + 1] is the leaf's cursor and ends up as its end.
    for (std::size_t row = 0; row < leaves.size(); ++row) starts[leaves[row] + 2] += copies(row);
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    items.resize(starts.back());
    shares.resize(repeat ? 0 : items.size());
    for (std::uint32_t row = 0; row < leaves.size(); ++row) {
      for (std::uint32_t copy = copies(row); copy > 0; --copy) {
        const std::uint32_t at = starts[leaves[row] + 1]++;
        items[at] = row;
        if (!repeat) shares[at] = bag.weight(row);
      }
    }
    starts.pop_back();
    for (NodeId node = 0; node < nodes(); ++node) {
      const auto size = static_cast<double>(of(node).size());
      mean_leaf += size * size;
      if (repeat) continue;
      const Span<double> leaf(shares.data() + starts[node], of(node).size());
      const double total = std::accumulate(leaf.begin(), leaf.end(), 0.0);
      for (double& share : leaf) share /= total;
    }
    mean_leaf /= std::max(starts.back(), 1U);
  }

  std::size_t nodes() const { return starts.size() - 1; }

  Span<const std::uint32_t> of(NodeId node) const {
    return {items.data() + starts[node], starts[node + 1] - starts[node]};
  }
};

/// By tree.
using LeafIndex = std::vector<LeafMembers>;

inline double mean_leaf(const LeafIndex& index) {
  double sum = 0;
  for (const LeafMembers& members : index) sum += members.mean_leaf;
  return sum / static_cast<double>(index.size());
}

/// By tree, the leaf of each row.
inline std::vector<std::vector<NodeId>> leaves_by_tree(const Forest& forest, const Table& table,
                                                       const Execution& execution) {
  std::vector<std::vector<NodeId>> leaves(forest.trees.size());
  parallel_for(leaves.size(), execution,
               [&](std::size_t tree, const Worker&) { leaves[tree].resize(table.rows()); });
  for_each_block(forest, table, execution, table.rows(),
                 [&](LeafFinder& block, const Worker& worker) {
                   for (std::size_t tree = 0; tree < leaves.size(); ++tree) {
                     worker.poll();
                     block.find(*forest.trees[tree], leaves[tree].data() + block.first());
                   }
                 });
  return leaves;
}

/// Sends `table` down every tree, and keeps the rows that `choose(tree, bag)` puts in the bag.
inline LeafIndex index_leaves(const Forest& forest, const Table& table,
                              const std::function<void(std::size_t, Bag&)>& choose,
                              const Execution& execution) {
  std::vector<std::vector<NodeId>> leaves = leaves_by_tree(forest, table, execution);
  LeafIndex index(forest.trees.size());
  std::vector<Bag> bags(thread_count(execution));
  parallel_for(index.size(), execution, [&](std::size_t tree, const Worker& worker) {
    Bag& bag = bags[worker.index()];
    choose(tree, bag);
    index[tree] = LeafMembers(*forest.trees[tree], std::exchange(leaves[tree], {}), bag);
  });
  return index;
}

/// Refills `bag` with one draw of each row below `rows` that `keeps`.
template <class Keeps>
void fill_bag(Bag& bag, std::size_t rows, const Keeps& keeps) {
  bag.draws.resize(rows);
  for (std::size_t row = 0; row < rows; ++row) bag.draws[row] = keeps(row) ? 1 : 0;
}

}  // namespace urwald::detail
