#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/detail/require.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/model/leaf_votes.hpp"
#include "urwald/predict/policy.hpp"

namespace urwald::detail {

/// A forest's answer as a sum with one term for each tree. The forest must outlive it.
class TreeSum {
 public:
  /// `purpose` names what needs the sum, for the message if the aggregation is not one.
  TreeSum(const Forest& forest, const char* purpose) : forest_(forest) {
    require(!is_robust(forest.aggregation), purpose,
            " need a forest that averages its trees, which a median or a trimmed mean does ",
            "not: set aggregation to \"mean\"");
    weights_ = tree_weights(forest);
  }

  /// The weights add up to 1.
  double weight(std::size_t tree) const { return weights_[tree]; }

  /// Calls `visit(component, value)` for a leaf's answer before it is weighted, leaving out the
  /// classes that get nothing.
  template <class Visit>
  void for_each_value(std::size_t index, NodeId leaf, const Visit& visit) const {
    const Tree& tree = *forest_.trees[index];
    if (forest_.aggregation == Aggregation::vote) {
      for_each_vote(forest_.schema, tree, leaf, [&](std::uint32_t k) { visit(k, 1.0); });
    } else {
      tree.for_each_value(leaf, visit);
    }
  }

 private:
  const Forest& forest_;
  std::vector<double> weights_;
};

}  // namespace urwald::detail
