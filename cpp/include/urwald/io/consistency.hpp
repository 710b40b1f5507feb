#pragma once

// What the parts of a forest promise each other. It is checked on loading, since code that reads
// a forest relies on it, and on saving, so that no file is written that would be refused later.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <vector>

#include "urwald/io/format_error.hpp"
#include "urwald/limits.hpp"
#include "urwald/model/forest.hpp"

namespace urwald::detail::io {

inline constexpr std::uint64_t kMostItems = std::numeric_limits<std::int32_t>::max();

inline bool is_weight(double value) {
  return value >= 0 && value <= std::numeric_limits<double>::max();
}

inline bool are_weights(const std::vector<double>& values) {
  return std::all_of(values.begin(), values.end(), is_weight);
}

/// `items` are a tree's level orders or its importances.
template <class Item>
void expect_ascending_features(const std::vector<Item>& items, const Schema& schema) {
  for (std::size_t i = 0; i < items.size(); ++i) {
    const std::size_t bound = i + 1 < items.size() ? items[i + 1].feature : schema.features.size();
    expect(items[i].feature < bound, "a feature is out of order or out of range");
  }
}

/// The number of levels that `order` must place.
inline std::size_t ordered_levels(const LevelOrder& order, const Schema& schema) {
  const Feature& feature = schema.features[order.feature];
  expect(feature.kind == FeatureKind::categorical, "an order is not of a category");
  return feature.levels.size();
}

/// Returns whether the feature is split by the positions of its levels.
inline bool expect_splittable(std::uint32_t feature, const std::vector<LevelOrder>& orders,
                              const Schema& schema) {
  if (schema.features[feature].kind != FeatureKind::categorical) return false;
  expect(find_order(orders, feature) != nullptr, "a category has no order");
  return true;
}

inline void check_stored_schema(const Schema& schema) {
  expect(schema.task <= Task::regression, "the task is unknown");
  expect(!schema.features.empty() && schema.features.size() <= kMaxColumns,
         "the number of features is out of range");
  for (const Feature& feature : schema.features) {
    expect(feature.kind <= FeatureKind::ordered, "the kind of a feature is unknown");
    expect(feature.levels.size() <= (feature.kind == FeatureKind::numeric ? 0 : kMaxLevels),
           "the levels of a feature do not fit its kind");
  }
  expect(!schema.outputs.empty(), "there is no output");
  for (const Output& output : schema.outputs) {
    expect(output.classes.empty() == (schema.task == Task::regression),
           "the classes do not fit the task");
    expect(output.prior.size() == output.classes.size() && are_weights(output.prior),
           "the priors do not fit the classes");
  }
}

inline void check_stored_plan(const SamplingPlan& plan) {
  try {
    check_plan(plan);
  } catch (const std::invalid_argument& fault) {
    damaged(fault.what());
  }
}

/// Checks all but the insides of the trees.
inline void check_stored_forest(const Forest& forest) {
  const Schema& schema = forest.schema;
  check_stored_schema(schema);
  check_stored_plan(forest.sampling);
  expect(forest.width >= 1 && forest.width <= kMaxClasses, "the leaves' width is out of range");
  if (schema.task == Task::classification) {
    expect(forest.width == schema.total_classes(), "the leaves do not fit the classes");
  } else if (forest.estimates_target) {
    expect(forest.width == schema.outputs.size(), "the leaves do not fit the outputs");
  }
  expect(forest.aggregation <= Aggregation::oob_weighted, "the aggregation is unknown");
  const auto [estimate, noise] = forest.variance_ratio;
  expect(std::isfinite(estimate) && noise >= 0 && noise <= 1, "the variance ratio is out of range");
  expect(forest.tie_break <= TieBreak::random, "the rule for ties is unknown");
  expect(forest.tree_scores.empty() || forest.tree_scores.size() == forest.trees.size(),
         "the scores do not fit the trees");
}

}  // namespace urwald::detail::io
