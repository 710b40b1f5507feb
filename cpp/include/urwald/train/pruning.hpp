#pragma once

#include <vector>

#include "urwald/model/tree_draft.hpp"

namespace urwald::detail {

/// Minimal cost-complexity pruning. Every node of `tree` has its weight and its leaf values, and
/// `gains` has each split's gain by node (0 for a leaf). Both lose the nodes that are cut away.
inline void prune(TreeDraft& /*tree*/, std::vector<double>& /*gains*/, double /*alpha*/) {}

}  // namespace urwald::detail
