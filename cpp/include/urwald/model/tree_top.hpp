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
  static constexpr std::size_t kMostExits = 64;

  struct Test {
    std::uint32_t slot;
    Key key;
    std::uint32_t missing_left;
    std::uint32_t ruled_out;
  };

  std::vector<Test> tests;  ///< Those on exits 0 .. 31, then those on exits 32 .. 63.
  std::size_t low_tests = 0;
  std::vector<NodeId> exits;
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
  top.exits.resize(entries[0].exits);
  top.tests.reserve(top.exits.size() + 4);
  for (const unsigned half : {0, 32}) {
    top.low_tests = top.tests.size();
    for (unsigned i = 0; i < size; ++i) {
      const Entry& entry = entries[i];
      if (entry.left == 0) {
        top.exits[entry.first_exit] = entry.node;
        continue;
      }
      const unsigned on_left = entries[entry.left].exits;
      entries[entry.left].first_exit = entry.first_exit;
      entries[entry.left + 1].first_exit = entry.first_exit + on_left;
      const auto ruled_out =
          static_cast<std::uint32_t>(((Word{1} << on_left) - 1) << entry.first_exit >> half);
      if (ruled_out == 0) continue;
      const Word word = tree.words[entry.node];
      top.tests.push_back({tree.slot(entry.node), Packing::key(word),
                           static_cast<std::uint32_t>(tree.missing_left(word)), ruled_out});
    }
  }
  return top;
}

}  // namespace urwald::detail
