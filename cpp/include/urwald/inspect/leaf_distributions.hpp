#pragma once

// Each leaf's distribution of the training target. Shares are whole numbers, so they add up alike
// in any order.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/detail/lists.hpp"
#include "urwald/detail/tally.hpp"
#include "urwald/inspect/leaf_mates.hpp"

namespace urwald::detail {

/// A step of a distribution function.
struct RankStep {
  static constexpr std::uint32_t kWhole = std::uint32_t{1} << 31;
  /// This many can be read from any step of a LeafDistributions on. They lie in two cache lines.
  static constexpr std::size_t kRun = 9;

  std::uint32_t rank;
  std::uint32_t reached;  ///< The weight up to and including `rank`, out of kWhole, to within 1.
};

/// The weight that a leaf gives to the ranks below `rank`.
inline std::uint32_t weight_below(const Mates<RankStep>::Leaf& leaf, std::uint32_t rank) {
  const auto is_below = [rank](const RankStep& step) { return step.rank < rank; };
  const RankStep* next = std::partition_point(leaf.begin(), leaf.end(), is_below);
  return next == leaf.begin() ? 0 : next[-1].reached;
}

/// The distributions of one tree.
struct LeafDistributions {
  std::vector<std::uint32_t> starts;  ///< By node, and one more: its range of `items`.
  std::vector<RankStep> items;

  LeafDistributions() = default;

  /// From each node's ranks, ascending, with their weights.
  explicit LeafDistributions(const Lists<Entry>& nodes)
      : starts(nodes.starts.size()), items(nodes.items.size() + RankStep::kRun) {
    std::uint32_t size = 0;
    for (std::size_t node = 0; node + 1 < starts.size(); starts[++node] = size) {
      const Span<const Entry> leaf = nodes[node];
      if (leaf.empty()) continue;
      double total = 0;
      for (const Entry& entry : leaf) total += entry.amount;
      double sum = 0;
      for (std::size_t i = 0; i + 1 < leaf.size(); ++i) {
        sum += leaf[i].amount;
        // The first and the last rank keep some weight, so that they are the quantiles at 0 and 1.
        const double reached =
            std::clamp(sum / total * RankStep::kWhole, 1.0, RankStep::kWhole - 1.0);
        items[size] = {leaf[i].slot, static_cast<std::uint32_t>(reached)};
        size += leaf[i].slot != leaf[i + 1].slot ? 1 : 0;
      }
      items[size++] = {leaf[leaf.size() - 1].slot, RankStep::kWhole};
    }
    items.resize(size + RankStep::kRun);
    items.shrink_to_fit();
  }
};

}  // namespace urwald::detail
