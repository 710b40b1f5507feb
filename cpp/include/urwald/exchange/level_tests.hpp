#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <utility>
#include <vector>

#include "urwald/model/schema.hpp"
#include "urwald/model/tree.hpp"

namespace urwald {

/// For each split on levels, those that reach it and do not go the way of a missing value.
///
/// Testing for these alone sends new levels the missing way too. Leaving out the levels that an
/// ancestor sent elsewhere keeps the lists short on columns with thousands of levels.
struct LevelTests {
  std::vector<std::uint64_t> begin;  ///< By node, its range of `levels`; empty for other nodes.
  std::vector<std::uint64_t> end;
  std::vector<std::uint32_t> levels;  ///< Ascending within a node.
};

namespace detail {

/// The levels of one feature that a tree has seen, in its order, and those that reach a node.
struct ReachingLevels {
  using Entry = std::pair<std::int32_t, std::uint32_t>;  ///< A position and its level.
  using Range = std::pair<const Entry*, const Entry*>;

  ReachingLevels(const LevelOrder* order, std::size_t levels) {
    for (std::uint32_t level = 0; level < levels; ++level) {
      const auto position = order ? order->positions[level] : static_cast<std::int32_t>(level);
      if (position != LevelOrder::kUnseen) entries.emplace_back(position, level);
    }
    std::sort(entries.begin(), entries.end());
    range = {entries.data(), entries.data() + entries.size()};
  }

  std::vector<Entry> entries;
  Range range;
};

}  // namespace detail

inline LevelTests level_tests(const Tree& tree, const Schema& schema) {
  using detail::ReachingLevels;
  LevelTests tests;
  tests.begin = tests.end = std::vector<std::uint64_t>(tree.size());
  std::unordered_map<std::uint32_t, ReachingLevels> by_feature;

  // A step sets the range of one feature and visits a node; one without a node restores a range.
  constexpr NodeId kNoNode = ~NodeId{0};
  struct Step {
    NodeId node;
    ReachingLevels* levels = nullptr;
    ReachingLevels::Range range = {};
  };
  for (std::vector<Step> stack{{0}}; !stack.empty();) {
    const Step step = stack.back();
    stack.pop_back();
    if (step.levels != nullptr) step.levels->range = step.range;
    const NodeId node = step.node;
    if (node == kNoNode || tree.is_leaf(node)) continue;
    const std::uint32_t j = tree.feature(node);
    const Feature& feature = schema.features[j];
    if (feature.kind == FeatureKind::numeric) {
      stack.insert(stack.end(), {{tree.right(node)}, {tree.left(node)}});
      continue;
    }
    ReachingLevels& levels =
        by_feature.try_emplace(j, tree.level_order(j), feature.levels.size()).first->second;
    const auto [first, last] = levels.range;
    const auto* cut = std::partition_point(
        first, last, [&](const auto& entry) { return entry.first <= tree.threshold(node); });
    const ReachingLevels::Range left{first, cut};
    const ReachingLevels::Range right{cut, last};
    stack.push_back({kNoNode, &levels, levels.range});
    stack.push_back({tree.right(node), &levels, right});
    stack.push_back({tree.left(node), &levels, left});

    const auto [from, to] = tree.missing_left(node) ? right : left;
    tests.begin[node] = tests.levels.size();
    for (const auto* entry = from; entry != to; ++entry) tests.levels.push_back(entry->second);
    tests.end[node] = tests.levels.size();
    std::sort(tests.levels.end() - (to - from), tests.levels.end());
  }
  return tests;
}

}  // namespace urwald
