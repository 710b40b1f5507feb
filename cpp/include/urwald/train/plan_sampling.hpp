#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <unordered_map>
#include <vector>

#include "urwald/data/dataset.hpp"
#include "urwald/detail/require.hpp"
#include "urwald/model/sampling_plan.hpp"
#include "urwald/train/options.hpp"
#include "urwald/train/row_weights.hpp"

namespace urwald {
namespace detail {

/// Numbers the distinct values of `key(row)` from 0, as they first appear.
template <class Key>
std::vector<std::uint32_t> number_distinct(std::size_t rows, const Key& key) {
  std::unordered_map<std::int64_t, std::uint32_t> numbers;
  std::vector<std::uint32_t> result(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    result[row] = numbers.try_emplace(key(row), numbers.size()).first->second;
  }
  return result;
}

/// One label a row: its class, or the number of its combination of classes.
inline std::vector<std::uint32_t> joint_labels(const Dataset& data) {
  const std::size_t outputs = data.schema.outputs.size();
  if (outputs == 1) return {data.labels.begin(), data.labels.end()};
  std::vector<std::uint32_t> joint(data.table.rows());
  for (std::size_t output = 0; output < outputs; ++output) {
    joint = number_distinct(joint.size(), [&](std::size_t row) {
      return std::int64_t{joint[row]} << 32 | data.labels[row * outputs + output];
    });
  }
  return joint;
}

/// By joint label, the product of its classes' weights, up to a common factor.
inline std::vector<double> joint_weights(const Dataset& data,
                                         const std::vector<std::uint32_t>& joint,
                                         const std::vector<double>& by_class) {
  const std::size_t outputs = data.schema.outputs.size();
  if (outputs == 1 || by_class.empty()) return by_class;
  std::vector<std::size_t> rows(*std::max_element(joint.begin(), joint.end()) + std::size_t{1});
  for (std::size_t row = 0; row < joint.size(); ++row) rows[joint[row]] = row;
  std::vector<double> weights(rows.size(), 1);
  const double* of_output = by_class.data();
  for (std::size_t output = 0; output < outputs; ++output) {
    const auto factor = [&](std::size_t i) {
      return of_output[data.labels[rows[i] * outputs + output]];
    };
    for (std::size_t i = 0; i < rows.size(); ++i) weights[i] = factor(i) > 0 ? weights[i] : 0;
    multiply_weights(weights, factor);
    of_output += data.schema.outputs[output].classes.size();
  }
  return weights;
}

/// Weights that are all the same say nothing, and are dropped.
inline void drop_if_equal(std::vector<double>& weights) {
  if (std::adjacent_find(weights.begin(), weights.end(), std::not_equal_to<>()) == weights.end()) {
    weights = {};
  }
}

inline void check_sampling_options(const Schema& schema, const Options& options) {
  require(!options.sample_count || !options.sample_share,
          "max_samples is given both as a count and as a share");
  require(options.sample_count.value_or(1) > 0, "max_samples must be at least 1");
  const bool classification = schema.task == Task::classification;
  const bool one_label = classification && schema.outputs.size() == 1;
  require(options.sampling == Sampling::uniform || one_label,
          "sampling by class (stratified or balanced) needs classification with one output");
  require(!options.balance_each_bag || classification, "class_weight needs classification");
  if (options.class_weights.empty()) return;
  require(classification, "class_weight needs classification");
  require(options.class_weights.size() == schema.total_classes(), "class_weight has ",
          options.class_weights.size(), " weights for ", schema.total_classes(), " classes");
  check_weights(options.class_weights, "class_weight", "class");
}

}  // namespace detail

/// Checks the weights, groups and sampling options, and records them.
inline SamplingPlan plan_sampling(const Dataset& data, const Options& options) {
  detail::check_sampling_options(data.schema, options);
  SamplingPlan plan;
  plan.rows = data.table.rows();
  plan.bootstrap = options.bootstrap;
  plan.sampling = options.sampling;
  plan.sample_count = options.sample_count.value_or(0);
  plan.sample_share = options.sample_share.value_or(1);
  plan.balance_each_bag = options.balance_each_bag;
  plan.sample_weights.assign(data.weights.begin(), data.weights.end());
  plan.class_weights = options.class_weights;
  plan.groups = detail::number_distinct(data.groups.size(),
                                        [&](std::size_t row) { return data.groups[row]; });
  if (plan.needs_labels()) plan.labels = detail::joint_labels(data);
  plan.class_weights = detail::joint_weights(data, plan.labels, options.class_weights);
  check_plan(plan);

  detail::drop_if_equal(plan.sample_weights);
  detail::drop_if_equal(plan.class_weights);
  if (!plan.needs_labels()) plan.labels = {};
  return plan;
}

}  // namespace urwald
