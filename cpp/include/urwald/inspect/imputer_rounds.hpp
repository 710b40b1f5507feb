#pragma once

// How an imputer learns: first guesses, then rounds that refine them until they settle.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

#include "urwald/data/check_dataset.hpp"
#include "urwald/detail/portion.hpp"
#include "urwald/inspect/fill_by_column.hpp"
#include "urwald/inspect/fill_by_proximity.hpp"
#include "urwald/inspect/rough_fill.hpp"

namespace urwald {

enum class Imputation : std::uint8_t {
  iterative,  ///< missForest (Stekhoven and Bühlmann 2012): a forest for each column.
  proximity,  ///< Breiman: one forest, whose proximities weight the given cells.
};

struct ImputerOptions {
  Imputation method = Imputation::iterative;
  std::size_t max_rounds = 10;
  /// The rounds end once the filled cells move by less than this share of their column's spread,
  /// or once that movement has stopped falling.
  double tolerance = 0.1;
  /// For every forest. `max_features` is cut to the columns that there are; if it is not set, a
  /// numeric column is learned from two thirds of the others at each node.
  Options forest = [] {
    Options options;
    options.trees = 100;
    return options;
  }();
};

/// All that fitting has learned, as plain data.
struct ImputerState {
  ImputerOptions options;
  std::vector<Feature> features;
  FilledTable training;         ///< Without the rows of weight 0.
  std::vector<double> weights;  ///< Empty if equal.
  std::vector<double> rough;    ///< By column, the first guess.
  std::vector<double> changes;  ///< By round, how far the filled cells moved.
  /// By round, then in column_order(), empty without gaps; or the last round's forest of
  /// proximities.
  std::vector<std::optional<Forest>> forests;
};

namespace detail {

/// missForest's order: the columns with the fewest gaps first.
inline std::vector<std::size_t> column_order(const FilledTable& training) {
  std::vector<std::size_t> order(training.columns());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return training.gaps[a].size() < training.gaps[b].size();
  });
  return order;
}

/// Whether column j is one of names or ids, whose levels hardly repeat. Nothing can be learned
/// about it, and a forest with a class for each row would take quadratic time to find that out.
inline bool names_rows(const ImputerState& state, std::size_t j) {
  constexpr std::size_t kFewNames = 256;
  if (state.features[j].levels.size() <= kFewNames) return false;
  const RowList rows = donors(state.training, j);
  std::vector<bool> seen(state.features[j].levels.size());
  for (const std::uint32_t row : rows)
    seen[static_cast<std::size_t>(state.training.column(j)[row])] = true;
  const auto names = static_cast<std::size_t>(std::count(seen.begin(), seen.end(), true));
  return names > kFewNames && 10 * names > 9 * rows.size();
}

/// Whether the rounds grow forests for column j.
inline bool needs_forest(const ImputerState& state, std::size_t j) {
  return !state.training.gaps[j].empty() && state.training.columns() > 1 && !names_rows(state, j);
}

inline Forest column_forest(const ImputerState& state, std::size_t j, const Execution& execution) {
  return grow_column_forest(state.training, j, state.features, state.weights, state.options.forest,
                            execution);
}

inline void round_by_column(ImputerState& state, const Execution& execution) {
  FilledTable& table = state.training;
  std::size_t step = state.changes.size() * table.columns();
  for (const std::size_t j : column_order(table)) {
    std::optional<Forest>& forest = state.forests.emplace_back();
    const Execution part = at_step(execution, step++, state.options.max_rounds * table.columns());
    if (!needs_forest(state, j)) continue;
    forest = column_forest(state, j, part);
    fill_column(*forest, table, j, table.gaps[j], part);
  }
}

inline void round_by_proximity(ImputerState& state, const Dataset* with_target,
                               const Execution& execution) {
  FilledTable& table = state.training;
  const Options& options = state.options.forest;
  state.forests[0].reset();
  const Forest& forest = state.forests[0].emplace(
      with_target != nullptr
          ? fit(*with_target, options, execution)
          : grow_contrast_forest(table, state.features, state.weights, options, execution));
  fill_by_proximity(forest, index_all_rows(forest, table, execution), table, state.weights, table,
                    execution);
}

/// The mean movement of the filled cells, each in units of its column's spread.
inline double movement(const ImputerState& state, const std::vector<double>& before,
                       const std::vector<double>& spreads) {
  const FilledTable& table = state.training;
  double moved = 0;
  double cells = 0;
  for (std::size_t j = 0; j < table.columns(); ++j) {
    if (!(spreads[j] > 0)) continue;
    for (const std::uint32_t row : table.gaps[j]) {
      moved += RoughFill::distance(state.features[j], table.column(j)[row],
                                   before[j * table.rows + row]) /
               spreads[j];
      ++cells;
    }
  }
  return cells > 0 ? moved / cells : 0;
}

/// Forests are noisy, so the movement levels off above 0.
inline bool has_settled(const std::vector<double>& changes, const ImputerOptions& options) {
  constexpr double kLeastFall = 0.75;
  const std::size_t rounds = changes.size();
  return rounds >= options.max_rounds || changes.back() <= options.tolerance ||
         (rounds > 1 && changes.back() > kLeastFall * changes[rounds - 2]);
}

inline ImputerState learn_to_impute(const Dataset& data, const ImputerOptions& options,
                                    const Execution& execution) {
  const bool iterative = options.method == Imputation::iterative;
  const bool supervised = !iterative && !(data.labels.empty() && data.values.empty());
  require(data.table.rows() > 0 && data.table.columns() > 0, "X is empty");
  require(options.max_rounds > 0, "max_iter must be at least 1");
  require(options.tolerance >= 0, "tol must not be negative");
  require(data.weights.empty() || data.weights.size() == data.table.rows(),
          "sample_weight does not have one entry for each row of X");
  check_weights(data.weights, "sample_weight", "row");
  if (supervised) check_target(data);

  const RowList rows = rows_where(data.table.rows(), [&](std::size_t row) {
    return data.weights.empty() || data.weights[row] > 0;
  });
  ImputerState state{options,
                     data.schema.features,
                     find_gaps(data.table, data.schema.features, rows, execution),
                     gather(data.weights, rows),
                     {},
                     {},
                     {}};
  FilledTable& table = state.training;
  if (std::optional<std::size_t>& most = state.options.forest.max_features) {
    most = std::min(*most, table.columns() - (iterative ? 1 : 0));
  }
  std::vector<double> spreads(table.columns());
  state.rough.resize(table.columns());
  parallel_for(table.columns(), execution, [&](std::size_t j, const Worker&) {
    const RoughFill rough(table, j, state.features[j], state.weights);
    state.rough[j] = rough.value;
    spreads[j] = rough.spread;
  });
  fill_roughly(table, state.rough);

  const std::size_t outputs = data.schema.outputs.size();
  const auto labels = gather(supervised ? data.labels : decltype(data.labels){}, rows, outputs);
  const auto values = gather(supervised ? data.values : decltype(data.values){}, rows, outputs);
  const Dataset with_target{table.table(), data.schema, labels, values, state.weights, {}};
  const auto gappy = std::count_if(table.gaps.begin(), table.gaps.end(),
                                   [](const RowList& gaps) { return !gaps.empty(); });
  state.forests.resize(iterative ? 0 : 1);
  do {
    const std::vector<double> before = table.cells;
    if (iterative) {
      round_by_column(state, execution);
    } else {
      round_by_proximity(state, supervised ? &with_target : nullptr,
                         at_step(execution, state.changes.size(), options.max_rounds));
    }
    state.changes.push_back(movement(state, before, spreads));
    // A lone column with gaps is learned from cells that never change.
  } while (!(iterative && gappy == 1) && !has_settled(state.changes, options));
  return state;
}

}  // namespace detail
}  // namespace urwald
