#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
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

  /// Writes the rise in error of each group that the tree tests. False if it cannot be scored.
  bool score(std::size_t index, TreePermuter& permuter, const Worker& worker, double* by_group,
             RowRises* by_row) const {
    const Tree& tree = *forest_.trees[index];
    const std::vector<std::uint32_t> rows = rows_for(tree);
    if (by_row != nullptr) *by_row = {rows, {}};
    if (rows.empty()) return false;
    permuter.load(tree, rows, worker);
    Random random(derive_seed(options_.seed, index));
    if (!loss_) return score_by_metric(tree, permuter, random, worker, by_group);
    score_by_loss(tree, permuter, random, worker, by_group, by_row);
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

  void score_by_loss(const Tree& tree, TreePermuter& permuter, Random& random, const Worker& worker,
                     double* by_group, RowRises* by_row) const {
    const std::vector<std::uint32_t>& rows = permuter.rows();
    std::vector<double> before(rows.size());
    double total_weight = 0;
    for (std::size_t place = 0; place < rows.size(); ++place) {
      before[place] = (*loss_)(tree, permuter.leaves()[place], rows[place]);
      total_weight += weight(rows[place]);
    }
    for (const std::uint32_t group : permuter.tested_groups()) {
      double total = 0;
      for (const auto [place, leaf] : permuter.permute(group, random, worker)) {
        const double rise = (*loss_)(tree, leaf, rows[place]) - before[place];
        total += weight(rows[place]) * rise;
        if (by_row != nullptr && rise != 0) by_row->rises.push_back({rows[place], group, rise});
      }
      by_group[group] = total / total_weight;
    }
  }

  bool score_by_metric(const Tree& tree, TreePermuter& permuter, Random& random,
                       const Worker& worker, double* by_group) const {
    const std::vector<std::uint32_t>& rows = permuter.rows();
    std::vector<double> answers(rows.size() * forest_.width);
    const auto answer = [&](std::size_t place, NodeId leaf) {
      double* out = answers.data() + place * forest_.width;
      std::fill_n(out, forest_.width, 0.0);
      tree.for_each_value(leaf, [&](std::uint32_t k, double value) { out[k] = value; });
    };
    for (std::size_t place = 0; place < rows.size(); ++place)
      answer(place, permuter.leaves()[place]);
    std::vector<double> weights(weights_.empty() ? 0 : rows.size());
    for (std::size_t place = 0; place < weights.size(); ++place)
      weights[place] = weight(rows[place]);
    const ScoredRows scored{rows, answers, weights};
    const double before = options_.metric(scored);
    if (std::isnan(before)) return false;
    for (const std::uint32_t group : permuter.tested_groups()) {
      const Span<const TreePermuter::Move> moves = permuter.permute(group, random, worker);
      if (moves.empty()) continue;
      for (const auto [place, leaf] : moves) answer(place, leaf);
      by_group[group] = options_.metric(scored) - before;
      for (const TreePermuter::Move& move : moves)
        answer(move.place, permuter.leaves()[move.place]);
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
