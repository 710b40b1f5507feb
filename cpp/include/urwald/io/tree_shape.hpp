#pragma once

// After the root, nodes come in pairs of siblings: pair i is the nodes 2i + 1 and 2i + 2. A shape
// is written as which nodes are splits, then how far after each split its children are.

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "urwald/io/columns.hpp"
#include "urwald/model/tree.hpp"

namespace urwald::detail::io {

/// The shape of the tree that was last written or read, which is checked to be a proper tree's.
class TreeShape {
 public:
  std::vector<NodeId> splits;  ///< Ascending, as are the leaves.
  std::vector<NodeId> leaves;
  std::vector<NodeId> lefts;  ///< Of each split.

  void write(const Tree& tree, BitWriter& out) {
    const std::size_t pairs = tree.size() / 2;
    expect(tree.size() % 2 == 1, "a node has no sibling");
    out.whole(pairs);
    list_nodes(pairs, [&](const auto& add) {
      write_numbers(out, pairs, [&](std::size_t pair) {
        const auto left = static_cast<NodeId>(2 * pair + 1);
        return add(pair, unsigned{!tree.is_leaf(left)} | unsigned{!tree.is_leaf(left + 1)} << 1);
      });
    });
    write_numbers(out, pairs, [&](std::size_t i) {
      const NodeId left = tree.left(splits[i]);
      expect(left % 2 == 1, "a split's children are not siblings");
      adopt(i, left / 2);
      return left / 2 - next_pair(splits[i]);
    });
  }

  void read(BitReader& in) {
    const std::size_t pairs = in.room_for(in.whole());
    expect(pairs <= kMaxNodes / 2, "a tree is too large");
    list_nodes(pairs, [&](const auto& add) { read_numbers(in, pairs, 4, add); });
    read_numbers(in, pairs, pairs, [&](std::size_t i, std::size_t distance) {
      adopt(i, next_pair(splits[i]) + distance);
    });
  }

 private:
  static std::size_t next_pair(NodeId node) { return (node + 1) / 2; }

  /// `each_pair(add)` calls `add(pair, code)` in order, with a bit for each node that is a split.
  template <class EachPair>
  void list_nodes(std::size_t pairs, const EachPair& each_pair) {
    splits.resize(2 * pairs + 1);
    leaves.resize(2 * pairs + 1);
    NodeId* split = splits.data();
    NodeId* leaf = leaves.data();
    // Puts the node on both lists and keeps it on one, since a branch would be a coin toss.
    const auto add = [&](std::size_t node, std::size_t is_split) {
      *split = *leaf = static_cast<NodeId>(node);
      split += is_split;
      leaf += 1 - is_split;
    };
    add(0, pairs > 0 ? 1 : 0);
    each_pair([&](std::size_t pair, std::uint64_t code) {
      add(2 * pair + 1, code & 1);
      add(2 * pair + 2, code >> 1);
      return code;
    });
    expect(split == splits.data() + pairs, "the splits do not fit the nodes");
    splits.resize(pairs);
    leaves.resize(pairs + 1);
    lefts.resize(pairs);
    has_parent_.clear();
    has_parent_.resize(pairs);
  }

  /// There are as many splits as pairs, so if no pair has two parents, each has one.
  void adopt(std::size_t split, std::size_t pair) {
    expect(pair < has_parent_.size() && std::exchange(has_parent_[pair], 1) == 0,
           "a split has no children of its own");
    lefts[split] = static_cast<NodeId>(2 * pair + 1);
  }

  std::vector<std::uint16_t> has_parent_;  ///< Not bytes, whose stores could alias the lists.
};

}  // namespace urwald::detail::io
