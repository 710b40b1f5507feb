#pragma once

// An index for finding the closest rows where leaves are large. The rows are put in an order that
// keeps alike ones together, and that order is cut into nested groups, kFan to a group. Each leaf
// is then a trie: for every group that has any of its rows, which of the group's parts do.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/detail/lists.hpp"
#include "urwald/inspect/leaf_index.hpp"

namespace urwald::detail {

struct TrieNode {
  static constexpr unsigned kFanBits = 5;
  static constexpr std::uint32_t kFan = 1U << kFanBits;

  std::uint32_t parts = 0;  ///< A bit for each part that has rows of the leaf.
  std::uint32_t ahead = 0;  ///< From here to the node of the first such part; the others follow.
};

/// The tries of one tree's leaves.
struct LeafTries {
  std::vector<std::uint32_t> starts{0};  ///< By node, and one more: its range of `items`.
  std::vector<TrieNode> items;           ///< Breadth first.

  /// Adds the next node, given its rows' ascending places in the order.
  void add(Span<const std::uint32_t> places, std::size_t levels) {
    for (std::size_t level = levels; level-- > 0;) {
      std::uint32_t last_group = ~0U;
      for (const std::uint32_t place : places) {
        const std::uint32_t part = place >> (level * TrieNode::kFanBits);
        if (part / TrieNode::kFan != last_group) items.emplace_back();
        last_group = part / TrieNode::kFan;
        items.back().parts |= 1U << (part % TrieNode::kFan);
      }
    }
    std::uint32_t ahead = 1;
    for (std::size_t i = starts.back(); i < items.size(); ++i) {
      items[i].ahead = ahead;
      ahead += __builtin_popcount(items[i].parts) - 1;
    }
    starts.push_back(static_cast<std::uint32_t>(items.size()));
  }
};

struct RowGroups {
  /// By level from the bottom, then by part: its first row in the table. Level 0 is the order.
  std::vector<std::vector<std::uint32_t>> first_rows;
  std::vector<LeafTries> trees;
};

/// By node, the places in `order` of its rows.
inline void places_by_leaf(const LeafMembers& members, const std::vector<std::uint32_t>& order,
                           std::size_t rows, Lists<std::uint32_t>& places) {
  std::vector<NodeId> leaves(rows);
  for (NodeId node = 0; node < members.nodes(); ++node) {
    for (const std::uint32_t row : members.of(node)) leaves[row] = node;
  }
  places.collect(members.nodes(), [&](const auto& add) {
    for (std::uint32_t place = 0; place < order.size(); ++place) add(leaves[order[place]], place);
  });
}

/// Sorts the indexed rows by their leaf in the first tree, then in the second, and so on.
inline std::vector<std::uint32_t> order_rows(const LeafIndex& index, std::size_t rows,
                                             const Execution& execution) {
  std::vector<std::uint32_t> order = index.back().items;
  Lists<std::uint32_t> places;
  parallel_for(index.size() - 1, {1, execution.progress}, [&](std::size_t i, const Worker&) {
    places_by_leaf(index[index.size() - 2 - i], order, rows, places);
    for (std::uint32_t& place : places.items) place = order[place];
    order.swap(places.items);
  });
  return order;
}

/// The index must list each row once in every tree, or in none.
inline RowGroups group_rows(const LeafIndex& index, std::size_t rows, const Execution& execution) {
  RowGroups groups{{order_rows(index, rows, execution)}, std::vector<LeafTries>(index.size())};
  while (groups.first_rows.back().size() > TrieNode::kFan) {
    const std::vector<std::uint32_t>& parts = groups.first_rows.back();
    std::vector<std::uint32_t> firsts(pieces(parts.size(), TrieNode::kFan), ~0U);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      firsts[i / TrieNode::kFan] = std::min(firsts[i / TrieNode::kFan], parts[i]);
    }
    groups.first_rows.push_back(std::move(firsts));
  }
  parallel_for(index.size(), execution, [&](std::size_t tree, const Worker&) {
    Lists<std::uint32_t> places;
    places_by_leaf(index[tree], groups.first_rows[0], rows, places);
    for (NodeId node = 0; node < index[tree].nodes(); ++node) {
      groups.trees[tree].add(places[node], groups.first_rows.size());
    }
    groups.trees[tree].items.shrink_to_fit();
  });
  return groups;
}

}  // namespace urwald::detail
