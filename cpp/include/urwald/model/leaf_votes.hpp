#pragma once

#include <cstddef>
#include <cstdint>

#include "urwald/model/schema.hpp"
#include "urwald/model/tree.hpp"

namespace urwald::detail {

/// Calls `visit(class)` for each output with a leaf's most probable class, the first of equals.
template <class Visit>
void for_each_vote(const Schema& schema, const Tree& tree, NodeId leaf, const Visit& visit) {
  const Output* output = schema.outputs.data();
  std::size_t end = output->classes.size();
  std::uint32_t best = 0;
  double most = -1;
  tree.for_each_value(leaf, [&](std::uint32_t k, double share) {
    if (k >= end) {
      if (most >= 0) visit(best);
      most = -1;
      while (k >= end) end += (++output)->classes.size();
    }
    if (share > most) {
      most = share;
      best = k;
    }
  });
  visit(best);
}

}  // namespace urwald::detail
