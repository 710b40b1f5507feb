#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "urwald/model/packed_node.hpp"

namespace urwald::detail {

/// The splits of a tree that most rows pass, as tests that need no order and so suit vectors.
/// The nodes just below them are its exits, numbered from left to right. A row that would go right
/// at a split rules out the exits on that split's left, and it leaves by the first one that remains
/// (the idea of QuickScorer, Lucchese et al. 2015).
struct TreeTop {
  static constexpr std::size_t kMostExits = 32;
  /// One more exit, at the root, for a row that has to start again.
  static constexpr std::uint32_t kInDoubt = kMostExits;

  struct Test {
    std::uint32_t slot;
    Key key;
    std::uint32_t missing_left;
    std::uint32_t kept;  ///< A bit for each exit that a row going right can still take.
  };

  std::vector<Test> tests;
  std::array<NodeId, kMostExits + 1> exits{};
};

/// `traffic` has the training weight that reaches each node.
inline TreeTop choose_top(const Packing& tree, const std::vector<float>& traffic) {
  struct Entry {
    NodeId node;
    unsigned left;  // The entry of the left child; 0 in an exit.
    unsigned first_exit;
    unsigned exits;
  };
  std::array<Entry, 2 * TreeTop::kMostExits - 1> entries;
  std::array<std::pair<float, unsigned>, TreeTop::kMostExits> heap;
  unsigned size = 0;
  auto* heap_end = heap.data();
  const auto add = [&](NodeId node) {
    if (tree.slot(node) != 0) {
      *heap_end++ = {traffic[node], size};
      std::push_heap(heap.data(), heap_end);
    }
    entries[size++] = {node, 0, 0, 1};
  };
  add(0);
  while (heap_end != heap.data() && size < entries.size()) {
    std::pop_heap(heap.data(), heap_end--);
    Entry& busiest = entries[heap_end->second];
    busiest.left = size;
    const NodeId left = tree.child(tree.words[busiest.node]);
    add(left);
    add(left + 1);
  }
  for (unsigned i = size; i-- > 0;) {
    const unsigned left = entries[i].left;
    if (left != 0) entries[i].exits = entries[left].exits + entries[left + 1].exits;
  }

  TreeTop top;
  top.tests.reserve(size / 2);
  for (unsigned i = 0; i < size; ++i) {
    const Entry& entry = entries[i];
    if (entry.left == 0) {
      top.exits[entry.first_exit] = entry.node;
      continue;
    }
    const unsigned on_left = entries[entry.left].exits;
    entries[entry.left].first_exit = entry.first_exit;
    entries[entry.left + 1].first_exit = entry.first_exit + on_left;
    const Word word = tree.words[entry.node];
    top.tests.push_back({tree.slot(entry.node), Packing::key(word),
                         static_cast<std::uint32_t>(tree.missing_left(word)),
                         ~(((1U << on_left) - 1) << entry.first_exit)});
  }
  return top;
}

}  // namespace urwald::detail
