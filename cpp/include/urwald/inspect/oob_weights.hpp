#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/inspect/oob_masks.hpp"
#include "urwald/inspect/oob_target.hpp"
#include "urwald/predict/leaf_finder.hpp"

namespace urwald::detail {

/// By tree, and in the order of its out-of-bag rows, the tree's weight when it answers that row.
using OobWeights = std::vector<std::vector<double>>;

/// The weights of `oob_weighted`: a tree's score on its out-of-bag rows other than the row in
/// question and its group. With them included, trees that happen to be right would count for more.
inline OobWeights weigh_without_own_error(const Forest& forest, const Table& table,
                                          const OobMasks& masks, const OobTarget& target,
                                          const Execution& execution) {
  const std::size_t trees = forest.trees.size();
  OobWeights weights(trees);  // Until the second loop, the answers of the leaves.
  for (std::size_t t = 0; t < trees; ++t) weights[t].resize(masks.count_before(t, table.rows()));
  for_each_block(forest, table, execution, table.rows(), [&](LeafFinder& finder, auto& worker) {
    std::vector<std::uint32_t> rows;
    for (std::size_t t = 0; t < trees; ++t) {
      worker.poll();
      masks.rows(t, finder.first(), finder.count(), rows);
      const Span<const std::uint32_t> subset(rows);
      const Word* leaves = finder.words(*forest.trees[t], &subset);
      double* out = weights[t].data() + masks.count_before(t, finder.first());
      for (const std::uint32_t row : rows) *out++ = Packing::key(leaves[row]);
    }
  });

  const std::vector<std::uint32_t>& groups = forest.sampling.groups;
  const std::size_t terms = target.terms();
  parallel_for(trees, execution, [&](std::size_t t, const Worker&) {
    std::vector<std::uint32_t> rows;
    masks.rows(t, 0, table.rows(), rows);
    std::vector<double> all(terms);
    std::vector<double> by_group((groups.empty() ? rows.size() : table.rows()) * terms);
    const auto own = [&](std::size_t i) {
      return &by_group[(groups.empty() ? i : groups[rows[i]]) * terms];
    };
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const auto answer = static_cast<std::uint32_t>(weights[t][i]);
      target.add_terms(rows[i], forest.trees[t]->answers(), answer, all.data());
      target.add_terms(rows[i], forest.trees[t]->answers(), answer, own(i));
    }
    std::vector<double> others(terms);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      for (std::size_t k = 0; k < terms; ++k) others[k] = all[k] - own(i)[k];
      // What rounding leaves of a score of 0 must not pass for a weight.
      const double score = target.score(others.data());
      weights[t][i] = score > 1e-12 ? score : 0;
    }
  });
  return weights;
}

}  // namespace urwald::detail
