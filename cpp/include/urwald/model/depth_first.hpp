#pragma once

#include <vector>

#include "urwald/model/tree.hpp"

namespace urwald {

/// By node, its place when a split comes before its left subtree, and that before its right one.
/// This is scikit-learn's numbering. A Tree's own keeps siblings together, for prediction.
inline std::vector<NodeId> depth_first_ids(const Tree& tree) {
  std::vector<NodeId> ids(tree.size(), 1);  // A node's entry is first the size of its subtree.
  for (auto node = static_cast<NodeId>(tree.size()); node-- > 0;) {
    if (!tree.is_leaf(node)) ids[node] += ids[tree.left(node)] + ids[tree.right(node)];
  }
  ids[0] = 0;
  for (NodeId node = 0; node < tree.size(); ++node) {
    if (tree.is_leaf(node)) continue;
    ids[tree.right(node)] = ids[node] + 1 + ids[tree.left(node)];
    ids[tree.left(node)] = ids[node] + 1;
  }
  return ids;
}

}  // namespace urwald
