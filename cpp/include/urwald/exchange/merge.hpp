#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "urwald/exchange/node_arrays.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/model/provenance.hpp"
#include "urwald/model/schema_difference.hpp"

namespace urwald {
namespace detail {

inline std::string forest_difference(const Forest& a, const Forest& b) {
  if (std::string found = schema_difference(a.schema, b.schema); !found.empty()) return found;
  if (a.width != b.width) return against("the number of values in a leaf", a.width, b.width);
  // Leaves that a criterion chose are comparable only with those of the same criterion.
  if (!(a.estimates_target && b.estimates_target) && a.criterion != b.criterion) {
    return against("the criterion that sets the leaf values", a.criterion, b.criterion);
  }
  if (a.estimates_target != b.estimates_target) return "whether the criterion sets the leaf values";
  if (a.aggregation != b.aggregation) return "the aggregation; give them the same one first";
  return {};
}

inline bool same_nodes(const Tree& a, const Tree& b, std::size_t width) {
  if (a.size() != b.size()) return false;
  const NodeArrays x = to_arrays(a, width);
  const NodeArrays y = to_arrays(b, width);
  const auto equal = [](double s, double t) { return s == t || (s != s && t != t); };
  return x.left == y.left && x.feature == y.feature &&
         std::equal(x.threshold.begin(), x.threshold.end(), y.threshold.begin(), equal) &&
         std::equal(x.values.begin(), x.values.end(), y.values.begin(), equal);
}

/// One seed on one table gives one bag. Where the table is not known, the nodes have to tell.
inline void refuse_duplicates(const std::vector<Forest>& forests) {
  std::unordered_map<std::uint64_t, std::vector<std::pair<std::size_t, const Tree*>>> by_seed;
  for (std::size_t i = 0; i < forests.size(); ++i) {
    const Forest& forest = forests[i];
    for (const auto& tree : forest.trees) {
      auto& earlier = by_seed[tree->seed()];
      for (const auto& [j, other] : earlier) {
        if (j == i) continue;
        const bool known = forest.table_fingerprint != 0 && forests[j].table_fingerprint != 0;
        if (known ? same_data(forest, forests[j]) : same_nodes(*tree, *other, forest.width)) {
          throw std::invalid_argument(
              "cannot merge: forests " + std::to_string(j) + " and " + std::to_string(i) +
              " hold duplicate trees, grown with the same seed on the same data; fit each forest"
              " with its own seed (random_state)");
        }
      }
      earlier.emplace_back(i, tree.get());
    }
  }
}

/// Moves the priors of `merged` toward those of `part` by the part's share of the trees.
inline void blend_priors(Forest& merged, const Forest& part) {
  if (part.trees.empty()) return;
  const double share =
      static_cast<double>(part.trees.size()) / static_cast<double>(merged.trees.size());
  for (std::size_t o = 0; o < merged.schema.outputs.size(); ++o) {
    std::vector<double>& prior = merged.schema.outputs[o].prior;
    const std::vector<double>& other = part.schema.outputs[o].prior;
    if (prior.size() != other.size()) continue;
    for (std::size_t k = 0; k < prior.size(); ++k) prior[k] += share * (other[k] - prior[k]);
  }
}

/// What only one part says of itself, such as its out-of-bag score, is not true of the whole.
inline void keep_shared_metadata(Forest& merged, const Forest& part) {
  decltype(merged.metadata) shared;
  std::set_intersection(merged.metadata.begin(), merged.metadata.end(), part.metadata.begin(),
                        part.metadata.end(), std::inserter(shared, shared.end()));
  merged.metadata = std::move(shared);
}

}  // namespace detail

/// One forest with the trees of all, in order, and the policies of the first and the metadata that
/// they share.
///
/// It knows its bags and its training table only if the parts share them; otherwise out-of-bag
/// calls refuse it. Throws std::invalid_argument if the schemas differ or a tree occurs twice.
inline Forest merge(const std::vector<Forest>& forests) {
  if (forests.empty()) throw std::invalid_argument("merge needs at least one forest");
  const Forest& first = forests.front();
  for (std::size_t i = 1; i < forests.size(); ++i) {
    const std::string difference = detail::forest_difference(first, forests[i]);
    if (difference.empty()) continue;
    throw std::invalid_argument("cannot merge: forests 0 and " + std::to_string(i) + " differ in " +
                                difference);
  }
  detail::refuse_duplicates(forests);

  Forest merged = first;
  for (std::size_t i = 1; i < forests.size(); ++i) {
    const Forest& part = forests[i];
    merged.trees.insert(merged.trees.end(), part.trees.begin(), part.trees.end());
    merged.tree_scores.insert(merged.tree_scores.end(), part.tree_scores.begin(),
                              part.tree_scores.end());
    detail::blend_priors(merged, part);
    detail::keep_shared_metadata(merged, part);
    detail::keep_shared_training(merged, part);
  }
  // A tree's own score stays true among other trees, but a forest has all of them or none.
  if (merged.tree_scores.size() != merged.trees.size()) merged.tree_scores.clear();
  return merged;
}

}  // namespace urwald
