#pragma once

// What Imputer::transform relies on in a state, which may have been stored and restored.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "urwald/detail/require.hpp"
#include "urwald/inspect/imputer_rounds.hpp"

namespace urwald::detail {

inline void require_of_imputer(bool holds, const char* fault) {
  require(holds, "the imputer's state is damaged: ", fault);
}

inline void check_imputer_column(const ImputerState& state, std::size_t j) {
  const FilledTable& table = state.training;
  const Feature& feature = state.features[j];
  const RowList& gaps = table.gaps[j];
  require_of_imputer(
      std::adjacent_find(gaps.begin(), gaps.end(), std::greater_equal<>()) == gaps.end() &&
          gaps.size() < table.rows && (gaps.empty() || gaps.back() < table.rows),
      "the gaps do not fit the rows");
  const auto holds = [&](double cell) { return feature.holds(cell); };
  require_of_imputer(holds(state.rough[j]), "a first guess does not fit its column");
  require_of_imputer(feature.kind == FeatureKind::numeric ||
                         std::all_of(table.column(j), table.column(j) + table.rows, holds),
                     "a cell is not a level of its column");
}

/// Whether the forest reads every column but `skipped`, which may be past the last.
inline bool reads_columns(const Forest& forest, const std::vector<Feature>& features,
                          std::size_t skipped) {
  const std::vector<Feature>& read = forest.schema.features;
  bool fits = read.size() + (skipped < features.size() ? 1 : 0) == features.size();
  for (std::size_t j = 0; fits && j < read.size(); ++j) {
    const Feature& feature = features[j < skipped ? j : j + 1];
    fits = read[j].kind == feature.kind && read[j].levels.size() == feature.levels.size();
  }
  return fits && !forest.trees.empty();
}

inline bool predicts_column(const Forest& forest, const Feature& feature) {
  const bool numeric = feature.kind == FeatureKind::numeric;
  return forest.schema.task == (numeric ? Task::regression : Task::classification) &&
         forest.schema.outputs.size() == 1 && forest.width == (numeric ? 1 : feature.levels.size());
}

inline bool imputer_forests_fit(const ImputerState& state) {
  const std::vector<Feature>& features = state.features;
  const std::vector<std::optional<Forest>>& forests = state.forests;
  if (state.options.method == Imputation::proximity) {
    return forests.size() == 1 && forests[0] &&
           reads_columns(*forests[0], features, features.size());
  }
  const std::vector<std::size_t> order = column_order(state.training);
  bool fit = forests.size() == state.changes.size() * order.size();
  for (std::size_t step = 0; fit && step < forests.size(); ++step) {
    const std::size_t j = order[step % order.size()];
    const std::optional<Forest>& forest = forests[step];
    fit = forest ? reads_columns(*forest, features, j) && predicts_column(*forest, features[j])
                 : !needs_forest(state, j);
  }
  return fit;
}

inline void check_imputer_state(const ImputerState& state) {
  const FilledTable& table = state.training;
  const std::size_t columns = state.features.size();
  require_of_imputer(columns > 0 && table.columns() == columns && state.rough.size() == columns &&
                         table.rows <= kMaxRows && table.cells.size() == table.rows * columns,
                     "the table does not fit the features");
  for (std::size_t j = 0; j < columns; ++j) check_imputer_column(state, j);
  const std::vector<double>& weights = state.weights;
  const auto counts = [](double weight) { return weight > 0 && std::isfinite(weight); };
  require_of_imputer((weights.empty() || weights.size() == table.rows) &&
                         std::all_of(weights.begin(), weights.end(), counts),
                     "the weights do not fit the rows");
  require_of_imputer(!state.changes.empty(), "it has no round");
  require_of_imputer(imputer_forests_fit(state), "the forests do not fit the columns");
}

}  // namespace urwald::detail
