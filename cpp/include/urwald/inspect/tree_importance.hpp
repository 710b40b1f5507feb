#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "urwald/data/dataset.hpp"
#include "urwald/detail/parallel.hpp"
#include "urwald/detail/random.hpp"
#include "urwald/inspect/importance_options.hpp"
#include "urwald/inspect/leaf_loss.hpp"
#include "urwald/inspect/tree_permuter.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/train/bagging.hpp"

namespace urwald::detail {

/// What one tree adds to the importance for single rows.
struct RowRises {
  struct Rise {
    std::uint32_t row;
    std::uint32_t group;
    double loss;
  };

  std::vector<std::uint32_t> scored;
  std::vector<Rise> rises;  ///< Where they are not 0.
};

/// Scores single trees. Threads may share one, and each brings its own permuter.
class TreeImportance {
 public:
  TreeImportance(const Forest& forest, const Dataset& data, const ImportanceOptions& options)
      : forest_(forest), data_(data), options_(options) {
    if (options.out_of_bag) {
      bagger_.emplace(forest.sampling);
      require(bagger_->leaves_rows_out(),
              "every tree saw every row, so none is out of the bag: give held-out rows, with "
              "oob=False");
    }
    const bool as_at_fit = options.out_of_bag && data.weights.empty();
    const Span<const double> given = as_at_fit ? forest.sampling.sample_weights : data.weights;
    weights_.assign(given.begin(), given.end());
    const double most = given.empty() ? 1 : *std::max_element(given.begin(), given.end());
    for (double& weight : weights_) weight /= most;

    require(options.metric || options.loss || forest.estimates_target, "the criterion '",
            forest.criterion,
            "' sets the leaves' values, which need not estimate y: give a metric");
    require(!options.metric || !options.per_row,
            "importance for single rows needs an error that each row has by itself: the default, "
            "accuracy, the Brier score, or the mean squared or absolute error");
    const bool on_classes = forest.schema.task == Task::classification;
    const Loss usual = on_classes ? Loss::misclassification : Loss::squared_error;
    if (!options.metric) loss_.emplace(forest, data, options.loss.value_or(usual));
  }

  /// Adds the rise in error to `by_group`, which starts at 0. False if the tree cannot be scored.
  bool score(std::size_t index, TreePermuter& permuter, const Worker& worker, double* by_group,
             RowRises* by_row) const {
    const Tree& tree = *forest_.trees[index];
    const std::vector<std::uint32_t> rows = rows_for(tree);
    if (by_row != nullptr) *by_row = {rows, {}};
    if (rows.empty()) return false;
    const std::vector<RowPair> pairs = with_lenders(rows, derive_seed(options_.seed, index));
    if (!loss_) return score_by_metric(tree, rows, pairs, permuter, worker, by_group);
    score_by_loss(tree, pairs, permuter, worker, by_group, by_row);
    return true;
  }

 private:
  double weight(std::size_t row) const { return weights_.empty() ? 1 : weights_[row]; }

  std::vector<std::uint32_t> rows_for(const Tree& tree) const {
    Bag bag;
    if (bagger_) bagger_->draw(tree.seed(), bag);
    std::vector<std::uint32_t> rows(data_.table.rows());
    std::size_t count = 0;
    for (std::uint32_t row = 0; row < rows.size(); ++row) {
      rows[count] = row;
      const bool takes_part = weight(row) > 0 && (!bagger_ || bagger_->takes_part(row));
      count += takes_part & (!bagger_ || bag.draws[row] == 0);
    }
    rows.resize(count);
    return rows;
  }

  /// A uniformly random permutation, which serves all of a tree's groups.
  static std::vector<RowPair> with_lenders(const std::vector<std::uint32_t>& rows,
                                           std::uint64_t seed) {
    Random random(seed);
    std::vector<RowPair> pairs(rows.size());
    for (std::uint32_t i = 0; i < rows.size(); ++i) {
      pairs[i] = {rows[i], rows[i]};
      std::swap(pairs[i][1], pairs[random.below(i + 1)][1]);
    }
    return pairs;
  }

  void score_by_loss(const Tree& tree, const std::vector<RowPair>& pairs, TreePermuter& permuter,
                     const Worker& worker, double* by_group, RowRises* by_row) const {
    double total_weight = 0;
    for (const RowPair& pair : pairs) total_weight += weight(pair[0]);
    const double per_weight = 1 / total_weight;
    const std::vector<double> answers = loss_->single_answers(tree);
    std::vector<double> before;
    const auto add = [&](std::size_t first, Span<const NodeId> leaves, Span<const Move> moves) {
      before.resize(leaves.size());
      for (std::size_t place = 0; place < leaves.size(); ++place) {
        before[place] = (*loss_)(tree, answers, leaves[place], pairs[first + place][0]);
      }
      for (const auto [leaf, place, group] : moves) {
        const std::uint32_t row = pairs[first + place][0];
        const double rise = (*loss_)(tree, answers, leaf, row) - before[place];
        require(std::isfinite(rise), "the error of row ", row, " overflows: scale y down");
        by_group[group] += weight(row) * per_weight * rise;
        if (by_row != nullptr && rise != 0) by_row->rises.push_back({row, group, rise});
      }
    };
    permuter.run(tree, pairs, worker, add);
  }

  bool score_by_metric(const Tree& tree, const std::vector<std::uint32_t>& rows,
                       const std::vector<RowPair>& pairs, TreePermuter& permuter,
                       const Worker& worker, double* by_group) const {
    std::vector<NodeId> leaves(rows.size());
    std::map<std::uint32_t, std::vector<Move>> moves;  // By group, with places among all rows.
    const auto keep = [&](std::size_t first, Span<const NodeId> own, Span<const Move> batch) {
      std::copy(own.begin(), own.end(), leaves.data() + first);
      for (Move move : batch) {
        move.place += static_cast<std::uint32_t>(first);
        moves[move.group].push_back(move);
      }
    };
    permuter.run(tree, pairs, worker, keep);

    std::vector<double> answers(rows.size() * forest_.width);
    const auto answer = [&](std::size_t place, NodeId leaf) {
      double* out = answers.data() + place * forest_.width;
      std::fill_n(out, forest_.width, 0.0);
      tree.for_each_value(leaf, [&](std::uint32_t k, double value) { out[k] = value; });
    };
    std::vector<double> weights;
    for (std::size_t place = 0; place < rows.size(); ++place) {
      answer(place, leaves[place]);
      if (!weights_.empty()) weights.push_back(weight(rows[place]));
    }
    const ScoredRows scored{rows, answers, weights};
    const double before = options_.metric(scored);
    if (!std::isfinite(before)) return false;
    for (const auto& [group, moved] : moves) {
      worker.poll();
      for (const Move& move : moved) answer(move.place, move.node);
      by_group[group] = options_.metric(scored) - before;
      for (const Move& move : moved) answer(move.place, leaves[move.place]);
    }
    return true;
  }

  const Forest& forest_;
  const Dataset& data_;
  const ImportanceOptions& options_;
  std::optional<Bagger> bagger_;
  std::optional<LeafLoss> loss_;
  std::vector<double> weights_;  // Empty if all are 1.
};

}  // namespace urwald::detail
