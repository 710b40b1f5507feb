#pragma once

// A naive reference for the engine: it replays a tree's bag from the root down, sorts every
// feature at every node, and scores every threshold in long double.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "urwald/criteria/criterion.hpp"
#include "urwald/data/dataset.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/train/bagging.hpp"
#include "urwald/train/options.hpp"

namespace urwald::test {

using Real = long double;
using Rows = std::vector<std::uint32_t>;

/// What the oracle finds at one node.
struct Verdict {
  Rows rows;
  std::size_t depth = 0;
  Real weight = 0;
  Real loss = 0;             ///< Weight x impurity.
  Real gain = 0;             ///< Of the tree's own split.
  std::optional<Real> best;  ///< The best gain within the limits, if the node may be split.
};

class Oracle {
 public:
  Oracle(const Dataset& data, const Options& options, Fused impurity, const Forest& forest,
         std::size_t index)
      : data_(data),
        options_(options),
        impurity_(impurity),
        tree_(*forest.trees[index]),
        nodes_(tree_.size()) {
    Bagger(forest.sampling).draw(tree_.seed(), bag_);
    for (std::uint32_t row = 0; row < bag_.draws.size(); ++row) {
      if (bag_.draws[row] > 0) nodes_[0].rows.push_back(row);
    }
    for (NodeId node = 0; node < tree_.size(); ++node) judge(node);
  }

  const std::vector<Verdict>& nodes() const { return nodes_; }

  /// Gains that differ by less are the same up to the rounding of a node's sums.
  Real tolerance(const Verdict& node) const {
    return 1e-10L * node.loss + (data_.labels.empty() ? 0 : 1e-12L * node.weight);
  }

  /// Every split is a best one, and within the limits; every leaf holds its rows' mean.
  ::testing::AssertionResult splits_are_best() const {
    for (NodeId id = 0; id < nodes_.size(); ++id) {
      const Verdict& node = nodes_[id];
      const char* fault = tree_.is_leaf(id) ? leaf_fault(id) : split_fault(id);
      if (fault == nullptr && !tree_.is_leaf(id) && options_.splitter == Splitter::best &&
          node.gain < *node.best - tolerance(node)) {
        fault = "another split is better";
      }
      if (fault != nullptr) return failure(id) << fault;
    }
    return ::testing::AssertionSuccess();
  }

  /// No leaf has a split left whose gain is above `least`.
  ::testing::AssertionResult is_fully_grown(Real least = -1) const {
    for (NodeId id = 0; id < nodes_.size(); ++id) {
      const Verdict& node = nodes_[id];
      if (tree_.is_leaf(id) && node.best && node.loss > tolerance(node) &&
          *node.best > least + tolerance(node)) {
        return failure(id) << "the leaf could be split";
      }
    }
    return ::testing::AssertionSuccess();
  }

 private:
  ::testing::AssertionResult failure(NodeId id) const {
    const Verdict& node = nodes_[id];
    return ::testing::AssertionFailure()
           << "node " << id << " of " << node.rows.size() << " rows, weight " << node.weight
           << ", loss " << node.loss << ", gain " << node.gain << ", best "
           << node.best.value_or(-1) << ": ";
  }

  /// What the tree compares with a threshold: the number, or the level's position.
  double value(std::uint32_t row, std::uint32_t j) const {
    const double cell = data_.table.at(row, j);
    if (std::isnan(cell) || data_.schema.features[j].kind != FeatureKind::categorical) return cell;
    // A tree keeps the orders that it splits on. Of the others, only "missing or not" is judged.
    const LevelOrder* order = tree_.level_order(j);
    return order != nullptr ? order->positions[static_cast<std::size_t>(cell)] : 0;
  }

  /// The weight and the loss of each prefix of `rows`, from the empty one on.
  std::vector<std::pair<Real, Real>> prefixes(const Rows& rows) const {
    const auto term = [&](Real x) {
      return impurity_ == Fused::gini ? x * x : (x > 0 ? x * std::log2(x) : 0);
    };
    std::vector<std::pair<Real, Real>> result{{0, 0}};
    std::vector<Real> by_class(data_.schema.total_classes());
    Real weight = 0;
    Real mean = 0;
    Real sum = 0;
    for (const std::uint32_t row : rows) {
      const Real w = bag_.weight(row);
      const Real before = std::exchange(weight, weight + w);
      if (impurity_ == Fused::squared_error) {
        const Real step = Real{data_.values[row]} - data_.values[rows[0]] - mean;
        mean += step * w / weight;
        sum += step * step * w * before / weight;
        result.emplace_back(weight, sum);
      } else {
        Real& of_class = by_class[data_.labels[row]];
        sum += term(of_class + w) - term(of_class);
        of_class += w;
        result.emplace_back(weight,
                            impurity_ == Fused::gini ? weight - sum / weight : term(weight) - sum);
      }
    }
    return result;
  }

  bool allowed(std::size_t rows, Real weight) const {
    return rows >= options_.min_samples_leaf &&
           weight >= options_.min_weight_fraction_leaf * nodes_[0].weight;
  }

  /// Tries every cut of feature `j`, with its gaps sorted first or last.
  void scan(Verdict& node, std::uint32_t j, bool gaps_first) const {
    std::vector<std::pair<std::pair<int, double>, std::uint32_t>> keyed;
    for (const std::uint32_t row : node.rows) {
      const double x = value(row, j);
      keyed.push_back({std::isnan(x) ? std::pair(gaps_first ? -1 : 1, 0.0) : std::pair(0, x), row});
    }
    std::sort(keyed.begin(), keyed.end());
    if (gaps_first && keyed[0].first.first == 0) return;
    Rows sorted;
    for (const auto& entry : keyed) sorted.push_back(entry.second);
    const auto lefts = prefixes(sorted);
    const auto rights = prefixes({sorted.rbegin(), sorted.rend()});
    for (std::size_t left = 1, right = sorted.size() - 1; right > 0; ++left, --right) {
      if (keyed[left - 1].first == keyed[left].first) continue;
      if (!allowed(left, lefts[left].first) || !allowed(right, rights[right].first)) continue;
      const Real gain = node.loss - lefts[left].second - rights[right].second;
      node.best = std::max(gain, node.best.value_or(gain));
    }
  }

  void judge(NodeId id) {
    Verdict& node = nodes_[id];
    std::tie(node.weight, node.loss) = prefixes(node.rows).back();
    const std::size_t usual = data_.labels.empty() ? 6 : 2;
    if (node.rows.size() >= options_.min_samples_split.value_or(usual) &&
        node.depth != options_.max_depth) {
      for (std::uint32_t j = 0; j < data_.table.columns(); ++j) {
        scan(node, j, false);
        scan(node, j, true);
      }
    }
    if (tree_.is_leaf(id)) return;
    Verdict& left = nodes_[tree_.left(id)];
    Verdict& right = nodes_[tree_.right(id)];
    left.depth = right.depth = node.depth + 1;
    for (const std::uint32_t row : node.rows) {
      (tree_.goes_left(id, data_.table.at(row, tree_.feature(id))) ? left : right)
          .rows.push_back(row);
    }
    node.gain = node.loss - prefixes(left.rows).back().second - prefixes(right.rows).back().second;
  }

  const char* split_fault(NodeId id) const {
    const Verdict& left = nodes_[tree_.left(id)];
    const Verdict& right = nodes_[tree_.right(id)];
    if (!nodes_[id].best) return "the node may not be split";
    if (!allowed(left.rows.size(), left.weight) || !allowed(right.rows.size(), right.weight))
      return "a child is too small";

    double below = -std::numeric_limits<double>::infinity();
    double above = -below;
    bool gaps = false;
    for (const std::uint32_t row : nodes_[id].rows) {
      const double x = value(row, tree_.feature(id));
      gaps |= std::isnan(x);
      if (x <= tree_.threshold(id)) below = std::max(below, x);
      if (x > tree_.threshold(id)) above = std::min(above, x);
    }
    const Real excess = (left.weight - right.weight) / nodes_[id].weight;
    if (!gaps && std::abs(excess) > 1e-9 && tree_.missing_left(id) != (excess > 0)) {
      return "a gap would not go to the heavier child";
    }
    const bool numeric = data_.schema.features[tree_.feature(id)].kind == FeatureKind::numeric;
    const double off = std::abs(tree_.threshold(id) - (below / 2 + above / 2));
    if (options_.splitter == Splitter::best && numeric && std::isfinite(above - below) &&
        off > 1e-15 * (std::abs(above) + std::abs(below))) {
      return "the threshold is not the midpoint";
    }
    return nullptr;
  }

  const char* leaf_fault(NodeId id) const {
    const Verdict& node = nodes_[id];
    std::map<std::uint32_t, Real> wanted;
    Real size = data_.labels.empty() ? 0 : 1;
    for (const std::uint32_t row : node.rows) {
      const Real share = bag_.weight(row) / node.weight;
      if (data_.labels.empty()) {
        wanted[0] += share * data_.values[row];
        size = std::max<Real>(size, std::abs(data_.values[row]));
      } else {
        wanted[data_.labels[row]] += share;
      }
    }
    tree_.for_each_value(id, [&](std::uint32_t index, double held) { wanted[index] -= held; });
    for (const auto& [index, error] : wanted) {
      if (!(std::abs(error) <= 1e-12 * size)) return "the leaf's value is wrong";
    }
    return std::abs(tree_.weight(id) - node.weight) > 1e-6 * node.weight
               ? "the leaf's weight is wrong"
               : nullptr;
  }

  const Dataset& data_;
  const Options& options_;
  Fused impurity_;
  const Tree& tree_;
  Bag bag_;
  std::vector<Verdict> nodes_;
};

/// Whether two forests have the same trees: bit for bit, or with `slack` in the leaves' values and
/// any numbering of the nodes.
inline ::testing::AssertionResult same_trees(const Forest& a, const Forest& b, double slack = 0) {
  const auto values = [](const Tree& tree, NodeId leaf) {
    std::vector<std::pair<std::uint32_t, double>> result;
    tree.for_each_value(leaf,
                        [&](std::uint32_t k, double value) { result.emplace_back(k, value); });
    return result;
  };
  const auto close = [&](const auto& x, const auto& y) {
    return x.first == y.first && std::abs(x.second - y.second) <= slack * (1 + std::abs(x.second));
  };
  if (a.trees.size() != b.trees.size())
    return ::testing::AssertionFailure() << "tree counts differ";
  for (std::size_t t = 0; t < a.trees.size(); ++t) {
    const Tree& x = *a.trees[t];
    const Tree& y = *b.trees[t];
    std::vector<NodeId> twins(x.size());
    for (NodeId id = 0; id < x.size(); ++id) {
      const NodeId twin = twins[id];
      bool same = x.is_leaf(id) == y.is_leaf(twin);
      if (same && x.is_leaf(id)) {
        const auto of_x = values(x, id);
        const auto of_y = values(y, twin);
        same = (slack > 0 || (id == twin && x.weight(id) == y.weight(twin))) &&
               std::equal(of_x.begin(), of_x.end(), of_y.begin(), of_y.end(), close);
      } else if (same) {
        same = x.feature(id) == y.feature(twin) && x.threshold(id) == y.threshold(twin) &&
               x.missing_left(id) == y.missing_left(twin);
        twins[x.left(id)] = y.left(twin);
        twins[x.right(id)] = y.right(twin);
      }
      if (!same) {
        return ::testing::AssertionFailure() << "tree " << t << " differs at node " << id
                                             << "; sizes " << x.size() << " and " << y.size();
      }
    }
  }
  return ::testing::AssertionSuccess();
}

}  // namespace urwald::test
