#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "urwald/criteria/builtin.hpp"
#include "urwald/criteria/influence.hpp"
#include "urwald/criteria/target_unit.hpp"
#include "urwald/data/dataset.hpp"
#include "urwald/detail/buffer.hpp"
#include "urwald/detail/lanes.hpp"
#include "urwald/detail/require.hpp"
#include "urwald/split/general_problem.hpp"
#include "urwald/split/median_search.hpp"
#include "urwald/split/outputs_layout.hpp"
#include "urwald/split/outputs_tally.hpp"
#include "urwald/split/rank_groups.hpp"
#include "urwald/split/search.hpp"

#define URWALD_KERNELS "urwald/split/general_search.simd.hpp"
#include "urwald/detail/each_isa.hpp"
#define URWALD_KERNELS "urwald/split/outputs_search.simd.hpp"
#include "urwald/detail/each_isa.hpp"

namespace urwald::detail {

/// A criterion made ready for one dataset. It must outlive the searches that it makes.
struct SearchFactory {
  std::function<std::unique_ptr<Search>()> make;  ///< Called once for each thread.
  std::size_t width = 1;                          ///< See Forest.
  bool estimates_target = true;
  TargetUnit unit;
  /// If not null, what categorical levels are to be ordered by, in place of the dataset.
  std::shared_ptr<const Dataset> order_by;
};

inline void check_problem(const SplitProblem& problem) {
  const Objective& objective = problem.objective;
  const std::string name = "criterion '" + problem.criterion->name() + "'";
  const std::size_t classes = problem.data.schema.total_classes();
  require(problem.classifies() || objective.width > 0, name,
          " has no statistics, so it works on classes and is for classification only");
  require(objective.statistics.size() == problem.data.table.rows() * objective.width, name,
          " has statistics for another number of rows than the dataset has");
  for (std::size_t i = 0; i < objective.statistics.size(); ++i) {
    if (std::isfinite(objective.statistics[i])) continue;
    refuse("statistic ", i % objective.width, " of ", name, " is not finite in row ",
           i / objective.width);
  }
  require(!problem.classifies() || objective.leaf_width == 0 || objective.leaf_width == classes,
          "in classification, the leaf_value of ", name, " must have one value for each of the ",
          classes, " classes, not ", objective.leaf_width, "; a regressor takes any other number");
  require(problem.monotonic.empty() || problem.classifies() || objective.leaf_width <= 1,
          "monotonic_cst is not supported with multiple outputs, and the leaf_value of ", name,
          " has ", objective.leaf_width);
}

/// The dataset with each row's influence on the criterion's leaf value as its target.
inline std::shared_ptr<const Dataset> influence_dataset(const SplitProblem& problem) {
  struct Owner {
    std::vector<double> values;
    Dataset data;
  };
  const auto owner =
      std::make_shared<Owner>(Owner{influences(problem.objective, problem.data), problem.data});
  owner->data.schema.task = Task::regression;
  owner->data.schema.outputs.assign(problem.objective.leaf_width, {});
  owner->data.labels = {};
  owner->data.values = owner->values;
  return {owner, &owner->data};
}

inline std::function<std::unique_ptr<Search>()> search_maker(
    const std::shared_ptr<const SplitProblem>& problem) {
  if (problem->objective.medians) {
    return [problem] { return std::make_unique<MedianSearch>(*problem); };
  }
  const Fused fused = problem->criterion->fused();
  if (problem->outputs() > 1 && (fused == Fused::gini || fused == Fused::squared_error)) {
    const auto layout = std::make_shared<const OutputsLayout>(problem->data);
    return [problem, layout] { return URWALD_DISPATCH(make_outputs_search)(*problem, *layout); };
  }
  return [problem] { return URWALD_DISPATCH(make_general_search)(*problem); };
}

/// Searches for any criterion (null for the usual one), any outputs, and monotonic constraints.
inline SearchFactory general_searches(const Dataset& data,
                                      std::shared_ptr<const Criterion> criterion,
                                      const std::vector<std::int8_t>& directions) {
  const bool classifies = data.schema.task == Task::classification;
  if (!criterion) criterion = builtin_criterion(classifies ? "gini" : "squared_error");
  const auto problem =
      std::make_shared<SplitProblem>(SplitProblem{data, criterion, criterion->prepare(data), {}});
  if (std::any_of(directions.begin(), directions.end(), [](int d) { return d != 0; })) {
    problem->monotonic = directions;
  }
  check_problem(*problem);

  const Objective& objective = problem->objective;
  if (objective.unit) problem->data.values = objective.statistics;

  SearchFactory factory;
  factory.make = search_maker(problem);
  factory.unit = objective.unit.value_or(TargetUnit{});
  factory.estimates_target = objective.leaf_width == 0;
  const std::size_t usual_width = classifies ? data.schema.total_classes() : problem->outputs();
  factory.width = factory.estimates_target ? usual_width : objective.leaf_width;
  const auto& features = data.schema.features;
  const auto has_subsets = [](const Feature& f) { return f.kind == FeatureKind::categorical; };
  if (!factory.estimates_target && objective.width > 0 &&
      std::any_of(features.begin(), features.end(), has_subsets)) {
    factory.order_by = influence_dataset(*problem);
  }
  return factory;
}

}  // namespace urwald::detail
