#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "urwald/data/dataset.hpp"
#include "urwald/data/fingerprint.hpp"
#include "urwald/detail/portion.hpp"
#include "urwald/inspect/oob_block.hpp"
#include "urwald/inspect/oob_running_mean.hpp"
#include "urwald/predict/aggregator.hpp"

namespace urwald {

/// Each training row as answered by the trees that never drew it. Figures are weighted by the
/// sample weights. They are NaN or empty if the forest's leaves do not estimate the target.
struct OutOfBag {
  std::vector<double> predictions;    ///< Rows x Forest::width; NaN if every tree drew the row.
  std::vector<std::int32_t> classes;  ///< In classification rows x outputs; -1 for such a row.
  std::vector<double> weights;        ///< By row, its part in the figures: at most 1; 0 for none.

  double score = std::numeric_limits<double>::quiet_NaN();  ///< Accuracy, or R².
  double error = score;  ///< The share of rows with a wrong class, or the mean squared error.
  /// The error after 1, 2, ... trees. If running a Policy that often would take long, it is known
  /// after 1, 2, 4, ... and all trees, and NaN in between.
  std::vector<double> curve;
  std::vector<double> tree_scores;  ///< What Forest::tree_scores needs for `oob_weighted`.
};

namespace detail {

/// One block's share of the sums over rows.
struct OobSums {
  std::vector<WeightedLoss> curve;
  std::vector<double> terms;  ///< Of each tree's score, and then of the forest's.
  std::size_t with_trees = 0;
  std::size_t answered = 0;

  OobSums() = default;
  explicit OobSums(const OobPass& pass)
      : curve(pass.forest.trees.size()), terms((curve.size() + 1) * pass.target.terms()) {}

  void add(const OobSums& other) {
    for (std::size_t i = 0; i < curve.size(); ++i) curve[i] += other.curve[i];
    for (std::size_t i = 0; i < terms.size(); ++i) terms[i] += other.terms[i];
    with_trees += other.with_trees;
    answered += other.answered;
  }
};

/// The blocks do not depend on the thread count, so neither does the order of any sum. A small
/// table has few, since each costs something for every tree.
inline std::size_t oob_block_rows(const OobPass& pass) {
  const Forest& forest = pass.forest;
  const bool keeps = OobTally::keeps_answers(forest, pass.policy);
  const std::size_t rows = pass.table.rows();
  const std::size_t stripes = std::max({rows / 16, std::min<std::size_t>(rows / 4, 2048),
                                        std::min<std::size_t>(rows / 2, 512)}) /
                                  64 +
                              1;
  return std::min({stripes * 64, block_rows(pass.table),
                   bounded_rows(forest.width * (keeps ? forest.trees.size() : 1))});
}

/// Whether the curve has a point after this many trees.
inline bool on_curve(const OobPass& pass, std::size_t trees) {
  constexpr double kAffordableNumbers = 1e9;
  const std::size_t all = pass.forest.trees.size();
  if (trees == all || !pass.forest.estimates_target) return trees == all;
  const double numbers = static_cast<double>(pass.table.rows() * pass.forest.width) *
                         static_cast<double>(all) * static_cast<double>(all);
  return !pass.policy || numbers <= kAffordableNumbers || (trees & (trees - 1)) == 0;
}

/// Fills the loaded rows of `result`.
template <class Block>
OobSums answer_block(const OobPass& pass, LeafFinder& finder, const Worker& worker,
                     OutOfBag& result) {
  const Forest& forest = pass.forest;
  const std::size_t trees = forest.trees.size();
  const std::size_t terms = pass.target.terms();
  OobSums sums(pass);
  Block block(pass, finder);
  for (std::size_t tree = 0; tree < trees; ++tree) {
    if (tree % 4 == 0) worker.poll();
    block.add(tree, &sums.terms[tree * terms]);
    if (on_curve(pass, tree + 1)) sums.curve[tree] = block.loss();
  }

  sums.curve.back() = {};  // Taken from the answers below, which it then matches to the bit.
  const std::size_t outputs = result.classes.empty() ? 0 : forest.schema.outputs.size();
  for (std::size_t i = 0; i < finder.count(); ++i) {
    const std::size_t row = finder.first() + i;
    double* values = &result.predictions[row * forest.width];
    std::int32_t* classes = result.classes.data() + row * outputs;
    sums.with_trees += block.has_trees(i) ? 1 : 0;
    if (!block.answer(i, values, classes)) continue;
    ++sums.answered;
    const double weight = result.weights[row] = pass.target.weight(row);
    if (weight == 0 || !forest.estimates_target) continue;
    const auto score = [&](const auto* answer) {
      sums.curve.back() += {weight * pass.target.loss(row, answer), weight};
      pass.target.add_terms(row, answer, &sums.terms[trees * terms]);
    };
    outputs > 0 ? score(classes) : score(values);
  }
  return sums;
}

/// Fills the rows of `result`. A block's sums grow with the trees, so few are kept at a time.
inline OobSums answer_blocks(const OobPass& pass, const Execution& execution, OutOfBag& result) {
  constexpr std::size_t kBlocksForAThread = 64;
  const std::size_t rows = pass.table.rows();
  const std::size_t size = oob_block_rows(pass);
  OobSums sums(pass);
  PerThread<LeafFinder> finders(execution);
  const auto add_blocks = [&](std::size_t first, std::size_t count, const Execution& portion) {
    std::vector<OobSums> parts(count);
    parallel_for(count, portion, [&](std::size_t i, const Worker& worker) {
      const std::size_t row = (first + i) * size;
      LeafFinder& finder = finders.get(worker, pass.forest.schema, pass.table);
      finder.load(row, std::min(size, rows - row), &worker);
      parts[i] = OobRunningMean::serves(pass)
                     ? answer_block<OobRunningMean>(pass, finder, worker, result)
                     : answer_block<OobBlock>(pass, finder, worker, result);
    });
    for (const OobSums& part : parts) sums.add(part);
  };
  for_each_portion(pieces(rows, size), kBlocksForAThread * thread_count(execution), execution,
                   add_blocks);
  return sums;
}

}  // namespace detail

/// Evaluates a forest on its own training data, in one pass, by its aggregation or by `policy`.
inline OutOfBag out_of_bag(const Forest& forest, const Dataset& data,
                           const Execution& execution = {}, const Policy& policy = {}) {
  using namespace detail;
  const Table& table = data.table;
  check_table(forest, table);
  check_aggregation(forest.schema.task, forest.aggregation);
  const bool weighted = !policy && forest.aggregation == Aggregation::oob_weighted;
  require(!weighted || forest.estimates_target,
          "aggregation 'oob_weighted' cannot score trees whose criterion chose the leaf values");
  const OobMasks masks(forest, execution);
  require_training_data(forest, data, execution);
  const OobTarget target(forest, data);
  const OobWeights weights =
      weighted ? weigh_without_own_error(forest, table, masks, target, execution) : OobWeights{};
  const OobPass pass{forest, table, policy, masks, target, weights};

  OutOfBag result;
  result.predictions.resize(table.rows() * forest.width);
  if (forest.schema.task == Task::classification) result.classes.resize(data.labels.size(), -1);
  result.weights.resize(table.rows());
  const OobSums sums = answer_blocks(pass, execution, result);
  require(!policy || 2 * sums.answered >= sums.with_trees,
          "the aggregation gave NaN for most rows. Out of bag, the trees that drew a row are NaN, "
          "and it must skip them, as np.nanmean does");
  if (!forest.estimates_target) return result;

  for (std::size_t tree = 0; tree < forest.trees.size(); ++tree) {
    const WeightedLoss& point = sums.curve[tree];
    result.curve.push_back(point.weight > 0 ? point.loss / point.weight : std::nan(""));
    result.tree_scores.push_back(target.score(&sums.terms[tree * target.terms()]));
  }
  result.error = result.curve.back();
  if (sums.curve.back().weight > 0) {
    result.score = target.score(&sums.terms[forest.trees.size() * target.terms()]);
  }
  return result;
}

}  // namespace urwald
