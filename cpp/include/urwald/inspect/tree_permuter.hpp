#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "urwald/detail/parallel.hpp"
#include "urwald/detail/random.hpp"
#include "urwald/inspect/permuted_walk.hpp"
#include "urwald/model/tree.hpp"

namespace urwald::detail {

/// Sets of features that are permuted together. They may overlap.
struct FeatureGroups {
  std::vector<std::vector<std::uint32_t>> members;     ///< By group.
  std::vector<std::vector<std::uint32_t>> of_feature;  ///< By feature: the groups it is in.
};

/// Finds where one tree sends a set of rows when a group of features is permuted among them.
///
/// The rows are sorted by leaf from left to right, so that those under any node are a range. Only
/// the ranges under a group's highest splits can move, and they walk again from there. The work
/// thus follows the rows' paths, whatever the width of the table.
class TreePermuter {
 public:
  struct Move {
    std::uint32_t place;  ///< In rows().
    NodeId leaf;
  };

  TreePermuter(const RandomAccessTable& table, const FeatureGroups& groups)
      : groups_(groups), walker_(table, groups.of_feature.size()), tops_(groups.members.size()) {}

  void load(const Tree& tree, const std::vector<std::uint32_t>& rows, const Worker& worker) {
    walker_.load(tree);
    std::vector<NodeId> found(rows.size());
    for (std::uint32_t i = 0; i < rows.size(); ++i) {
      queue({0, {rows[i], rows[i]}, i}, found.data(), worker);
    }
    flush(found.data(), worker);

    std::vector<std::uint32_t> counts(tree.size());
    for (const NodeId leaf : found) ++counts[leaf];
    for (auto node = static_cast<NodeId>(tree.size()); node-- > 0;) {
      if (!tree.is_leaf(node)) counts[node] = counts[tree.left(node)] + counts[tree.right(node)];
    }
    std::vector<std::uint32_t> places = find_ranges(tree, counts);
    rows_.resize(rows.size());
    leaves_.resize(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::uint32_t place = places[found[i]]++;
      rows_[place] = rows[i];
      leaves_[place] = found[i];
    }
    lenders_ = rows;
    reached_.resize(rows.size());
  }

  const std::vector<std::uint32_t>& rows() const { return rows_; }
  const std::vector<NodeId>& leaves() const { return leaves_; }  ///< With nothing permuted.

  /// The groups that some row's path tests.
  const std::vector<std::uint32_t>& tested_groups() const { return tested_; }

  /// The rows that land in another leaf under a uniformly random permutation of the group.
  Span<const Move> permute(std::uint32_t group, Random& random, const Worker& worker) {
    walker_.set_permuted(groups_.members[group], true);
    // Only the rows that walk need a lender: these are the first steps of a Fisher-Yates shuffle.
    const auto count = static_cast<std::uint32_t>(rows_.size());
    std::uint32_t lent = 0;
    for (const Range& top : tops_[group]) {
      for (std::uint32_t place = top.begin; place < top.end; ++place, ++lent) {
        std::swap(lenders_[lent], lenders_[lent + random.below(count - lent)]);
        queue({top.node, {rows_[place], lenders_[lent]}, place}, reached_.data(), worker);
      }
    }
    flush(reached_.data(), worker);
    walker_.set_permuted(groups_.members[group], false);

    moves_.resize(rows_.size());
    std::size_t moved = 0;
    for (const Range& top : tops_[group]) {
      for (std::uint32_t place = top.begin; place < top.end; ++place) {
        moves_[moved] = {place, reached_[place]};
        moved += reached_[place] != leaves_[place] ? 1 : 0;
      }
    }
    return {moves_.data(), moved};
  }

 private:
  struct Range {
    NodeId node;
    std::uint32_t begin;
    std::uint32_t end;
  };

  /// Fills `tops_` and `tested_`, and returns the place of each leaf's first row.
  std::vector<std::uint32_t> find_ranges(const Tree& tree,
                                         const std::vector<std::uint32_t>& counts) {
    for (const std::uint32_t group : tested_) tops_[group].clear();
    tested_.clear();
    std::vector<std::uint32_t> begins(tree.size());
    std::vector<NodeId> pending{0};
    while (!pending.empty()) {
      const NodeId node = pending.back();
      pending.pop_back();
      if (counts[node] == 0 || tree.is_leaf(node)) continue;
      const Range range{node, begins[node], begins[node] + counts[node]};
      for (const std::uint32_t group : groups_.of_feature[tree.feature(node)]) {
        std::vector<Range>& tops = tops_[group];
        if (tops.empty()) tested_.push_back(group);
        if (tops.empty() || tops.back().end <= range.begin) tops.push_back(range);
      }
      begins[tree.left(node)] = range.begin;
      begins[tree.right(node)] = range.begin + counts[tree.left(node)];
      pending.push_back(tree.right(node));
      pending.push_back(tree.left(node));
    }
    return begins;
  }

  void queue(const Walk& walk, NodeId* leaves, const Worker& worker) {
    walks_[queued_++] = walk;
    if (queued_ == walks_.size()) flush(leaves, worker);
  }

  void flush(NodeId* leaves, const Worker& worker) {
    worker.poll();
    walker_.finish({walks_.data(), std::exchange(queued_, 0)}, leaves);
  }

  const FeatureGroups& groups_;
  PermutedWalker walker_;
  std::vector<std::vector<Range>> tops_;  // By group: its splits that lie under no other of them.
  std::vector<std::uint32_t> tested_;
  std::vector<std::uint32_t> rows_;
  std::vector<std::uint32_t> lenders_;
  std::vector<NodeId> leaves_;
  std::vector<NodeId> reached_;
  std::vector<Move> moves_;
  std::vector<Walk> walks_ = std::vector<Walk>(PermutedWalker::kBatch);
  std::size_t queued_ = 0;
};

}  // namespace urwald::detail
