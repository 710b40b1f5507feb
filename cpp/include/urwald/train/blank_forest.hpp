#pragma once

#include <cmath>
#include <cstddef>
#include <numeric>
#include <optional>
#include <vector>

#include "urwald/data/check_dataset.hpp"
#include "urwald/data/dataset.hpp"
#include "urwald/data/fingerprint.hpp"
#include "urwald/detail/require.hpp"
#include "urwald/execution.hpp"
#include "urwald/limits.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/predict/policy.hpp"
#include "urwald/train/options.hpp"
#include "urwald/train/plan_sampling.hpp"
#include "urwald/train/row_weights.hpp"

namespace urwald::detail {

inline void check_growth(const Options& options, std::size_t columns) {
  const auto at_least = [](std::optional<std::size_t> value, std::size_t least, const char* name) {
    require(value.value_or(least) >= least, name, " must be at least ", least, ", not ",
            value.value_or(0));
  };
  at_least(options.trees, 1, "n_estimators");
  check_limit(options.trees, kMaxTrees, "trees (n_estimators)");
  at_least(options.max_features, 1, "max_features");
  at_least(options.max_features_per_tree, 1, "max_features_per_tree");
  at_least(options.min_samples_split, 2, "min_samples_split");
  at_least(options.min_samples_leaf, 1, "min_samples_leaf");
  at_least(options.max_depth, 1, "max_depth");
  at_least(options.max_leaf_nodes, 2, "max_leaf_nodes");
  require(options.max_features_per_tree.value_or(0) <= columns, "max_features_per_tree is ",
          options.max_features_per_tree.value_or(0), ", but X has ", columns, " columns");
  require(options.min_weight_fraction_leaf >= 0 && options.min_weight_fraction_leaf <= 0.5,
          "min_weight_fraction_leaf must be from 0 to 0.5, not ", options.min_weight_fraction_leaf);
  require(options.min_impurity_decrease >= 0, "min_impurity_decrease must be at least 0, not ",
          options.min_impurity_decrease);
  require(options.ccp_alpha >= 0, "ccp_alpha must be at least 0, not ", options.ccp_alpha);
  require(options.splitter <= Splitter::blind, "splitter is of an unknown kind");
}

inline void check_monotonic(const Options& options, const Schema& schema) {
  if (options.monotonic.empty()) return;
  require(options.monotonic.size() == schema.features.size(), "monotonic_cst has ",
          options.monotonic.size(), " entries, but X has ", schema.features.size(), " columns");
  for (std::size_t j = 0; j < options.monotonic.size(); ++j) {
    const int direction = options.monotonic[j];  // NOLINT(bugprone-signed-char-misuse): a number
    if (direction == 0) continue;
    require(std::abs(direction) == 1, "monotonic_cst must be -1, 0 or 1, but column ", j, " has ",
            direction);
    require(schema.features[j].kind != FeatureKind::categorical, "monotonic_cst constrains column ",
            j, ", whose categories have no order");
    require(schema.outputs.size() == 1, "monotonic_cst is not supported with multiple outputs");
    require(schema.total_classes() <= 2,
            "monotonic_cst is not supported with multiclass classification");
  }
}

inline void check_policies(const Options& options, Task task) {
  require(options.aggregation <= Aggregation::oob_weighted, "aggregation is of an unknown kind");
  require(options.tie_break <= TieBreak::random, "tie_break is of an unknown kind");
  check_aggregation(task, options.aggregation);
}

/// Gives each class its share of the training weight.
inline void set_priors(std::vector<Output>& outputs, const Dataset& data,
                       const SamplingPlan& plan) {
  const std::vector<double> weights = row_weights(plan);
  for (std::size_t output = 0; output < outputs.size(); ++output) {
    std::vector<double>& prior = outputs[output].prior;
    prior.assign(outputs[output].classes.size(), 0);
    for (std::size_t row = 0; row < plan.rows; ++row) {
      prior[data.labels[row * outputs.size() + output]] += weights.empty() ? 1 : weights[row];
    }
    const double total = std::accumulate(prior.begin(), prior.end(), 0.0);
    for (double& share : prior) share /= total;
  }
}

/// Checks the dataset and the options, and returns all of a forest that does not depend on the
/// search: the schema with its priors, the policies, the sampling plan and the fingerprints.
inline Forest blank_forest(const Dataset& data, const Options& options,
                           const Execution& execution) {
  check_dataset(data);
  check_growth(options, data.table.columns());
  check_monotonic(options, data.schema);
  check_policies(options, data.schema.task);

  Forest forest;
  forest.schema = data.schema;
  forest.aggregation = options.aggregation;
  forest.tie_break = options.tie_break;
  forest.seed = options.seed;
  forest.sampling = plan_sampling(data, options);
  if (data.schema.task == Task::classification)
    set_priors(forest.schema.outputs, data, forest.sampling);
  forest.table_fingerprint = fingerprint(data.table, data.schema, execution);
  forest.target_fingerprint = target_fingerprint(data, execution);
  return forest;
}

}  // namespace urwald::detail
