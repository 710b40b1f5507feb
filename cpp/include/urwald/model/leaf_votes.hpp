#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "urwald/model/schema.hpp"
#include "urwald/model/tree.hpp"

namespace urwald::detail {

/// Calls `visit(k)` for each output in turn with the class that a leaf votes for: its most probable
/// one, the first of equals. The classes of all outputs are numbered consecutively.
template <class Visit>
void for_each_vote(const Schema& schema, const LeafAnswers& answers, std::uint32_t answer,
                   const Visit& visit) {
  if (answer < LeafAnswers::kMixed && schema.outputs.size() == 1) return visit(answer);
  const Output* output = schema.outputs.data();
  std::size_t end = output->classes.size();
  std::uint32_t best = 0;
  double most = -std::numeric_limits<double>::infinity();
  answers.for_each(answer, [&](std::uint32_t k, double share) {
    for (; k >= end; end += (++output)->classes.size()) {
      visit(best);
      best = end;
      most = -std::numeric_limits<double>::infinity();
    }
    best = share > most ? k : best;
    most = std::max(most, share);
  });
  visit(best);
}

template <class Visit>
void for_each_vote(const Schema& schema, const Tree& tree, NodeId leaf, const Visit& visit) {
  for_each_vote(schema, tree.answers(), Packing::key(tree.packing().words[leaf]), visit);
}

}  // namespace urwald::detail
