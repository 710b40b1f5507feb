#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

#include "urwald/detail/parallel.hpp"
#include "urwald/train/growth.hpp"

namespace urwald::detail {

/// Grows one tree on all threads: large nodes are split side by side, then the subtrees below them
/// are grown side by side. `grower_of(worker)` gives a thread's Grower. The result is that of
/// Grower::grow, down to the numbers of the nodes.
template <class GrowerOf>
Sapling grow_on_all_threads(Frame root, const GrowthRules& rules, const Execution& execution,
                            const GrowerOf& grower_of) {
  struct Part {
    Frame frame;
    Sapling sapling;
    bool done = false;
    Part* smaller = nullptr;  ///< With `larger`, the children if only one split was made here.
    Part* larger = nullptr;
    std::uint32_t node = 0;  ///< In the sapling of the parent, and later in the whole tree.
  };
  // A tree that peels a few rows off at each split has nothing to share.
  constexpr int kMostRounds = 64;
  const std::size_t large = root.count / (8 * thread_count(execution));

  std::deque<Part> parts(1);
  parts[0].frame = std::move(root);
  std::vector<Part*> splitting{&parts[0]};
  for (int round = 0; round < kMostRounds && !splitting.empty(); ++round) {
    for (Part* part : splitting) {
      part->smaller = &parts.emplace_back();
      part->larger = &parts.emplace_back();
    }
    parallel_for(splitting.size(), execution, [&](std::size_t i, const Worker& worker) {
      Part& part = *splitting[i];
      part.done = true;
      if (grower_of(worker).split_once(part.frame, part.smaller->frame, rules, part.sapling,
                                       worker)) {
        part.larger->frame = std::move(part.frame);
      } else {
        part.smaller->done = part.larger->done = true;
        part.smaller = part.larger = nullptr;
      }
    });
    for (const Part* part : std::exchange(splitting, {})) {
      for (Part* child : {part->smaller, part->larger}) {
        if (child == nullptr) continue;
        child->node = child->frame.node;
        if (child->frame.count > large) splitting.push_back(child);
      }
    }
  }
  parallel_for(parts.size(), execution, [&](std::size_t i, const Worker& worker) {
    Part& part = parts[i];
    if (!part.done) grower_of(worker).grow(part.frame, rules, part.sapling, worker);
    part.frame = {};
  });

  Sapling whole;
  whole.reset();
  for (std::vector<Part*> pending{&parts[0]}; !pending.empty();) {
    const Part& part = *pending.back();
    pending.pop_back();
    const std::uint32_t offset = whole.graft(part.node, part.sapling);
    for (Part* child : {part.larger, part.smaller}) {
      if (child == nullptr) continue;
      child->node += offset;
      pending.push_back(child);
    }
  }
  return whole;
}

}  // namespace urwald::detail
