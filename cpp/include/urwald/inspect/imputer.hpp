#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "urwald/detail/lazy.hpp"
#include "urwald/inspect/fill_by_column.hpp"
#include "urwald/inspect/fill_by_proximity.hpp"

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
  /// For every forest. `max_features` is cut to the columns that there are.
  Options forest = [] {
    Options options;
    options.trees = 100;
    return options;
  }();
};

/// Fills missing numbers and levels. Threads may share one.
class Imputer {
 public:
  /// All that fitting has learned, as plain data.
  struct State {
    ImputerOptions options;
    std::vector<Feature> features;
    FilledTable training;         ///< Without the rows of weight 0.
    std::vector<double> weights;  ///< Empty if equal.
    std::vector<double> rough;    ///< By column, the first guess.
    std::vector<double> changes;  ///< By round, how far the filled cells moved.
    /// Those of the last round: one for each column that had gaps, or the one of proximities.
    std::vector<std::optional<Forest>> forests;
  };

  /// Only Imputation::proximity reads the target of `data`, and it can do without.
  Imputer(const Dataset& data, const ImputerOptions& options, const Execution& execution = {})
      : Imputer(learn(data, options, execution)) {}

  explicit Imputer(State state) : state_(std::move(state)), late_forests_(state_.features.size()) {}

  const State& state() const { return state_; }

  /// A copy of `table` without gaps. Each row's result depends on that row alone.
  FilledTable transform(const Table& table, const Execution& execution = {}) const {
    const detail::Rows all = detail::rows_where(table.rows(), [](std::size_t) { return true; });
    FilledTable filled = detail::find_gaps(table, state_.features, all, execution);
    fill_roughly(filled, state_.rough);
    const auto complete = [](const detail::Rows& gaps) { return gaps.empty(); };
    if (filled.columns() == 1 && state_.options.method == Imputation::iterative) return filled;
    if (std::all_of(filled.gaps.begin(), filled.gaps.end(), complete)) return filled;
    if (state_.options.method == Imputation::iterative) {
      replay_columns(filled, execution);
    } else {
      replay_proximity(filled, execution);
    }
    return filled;
  }

 private:
  static void fill_roughly(FilledTable& table, const std::vector<double>& rough) {
    for (std::size_t j = 0; j < table.columns(); ++j) {
      for (const std::uint32_t row : table.gaps[j]) table.column(j)[row] = rough[j];
    }
  }

  /// missForest's order: the columns with the fewest gaps first.
  static std::vector<std::size_t> column_order(const FilledTable& training) {
    std::vector<std::size_t> order(training.columns());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
      return training.gaps[a].size() < training.gaps[b].size();
    });
    return order;
  }

  static Forest column_forest(const State& state, std::size_t j, const Execution& execution) {
    return detail::grow_column_forest(state.training, j, state.features, state.weights,
                                      state.options.forest, execution);
  }

  static State learn(const Dataset& data, const ImputerOptions& options,
                     const Execution& execution) {
    const bool iterative = options.method == Imputation::iterative;
    const bool supervised = !iterative && !(data.labels.empty() && data.values.empty());
    detail::require(data.table.rows() > 0 && data.table.columns() > 0, "X is empty");
    detail::require(options.max_rounds > 0, "max_iter must be at least 1");
    detail::require(options.tolerance >= 0, "tol must not be negative");
    detail::require(data.weights.empty() || data.weights.size() == data.table.rows(),
                    "sample_weight does not have one entry for each row of X");
    detail::check_weights(data.weights, "sample_weight", "row");
    if (supervised) detail::check_target(data);

    const detail::Rows rows = detail::rows_where(data.table.rows(), [&](std::size_t row) {
      return data.weights.empty() || data.weights[row] > 0;
    });
    State state{options,
                data.schema.features,
                detail::find_gaps(data.table, data.schema.features, rows, execution),
                detail::gather(data.weights, rows),
                {},
                {},
                {}};
    FilledTable& table = state.training;
    if (std::optional<std::size_t>& most = state.options.forest.max_features) {
      most = std::min(*most, table.columns() - (iterative ? 1 : 0));
    }
    std::vector<double> spreads(table.columns());
    state.rough.resize(table.columns());
    detail::parallel_for(table.columns(), execution, [&](std::size_t j, const detail::Worker&) {
      const detail::RoughFill rough(table, j, state.features[j], state.weights);
      state.rough[j] = rough.value;
      spreads[j] = rough.spread;
    });
    fill_roughly(table, state.rough);

    const std::size_t outputs = data.schema.outputs.size();
    const auto labels =
        detail::gather(supervised ? data.labels : decltype(data.labels){}, rows, outputs);
    const auto values =
        detail::gather(supervised ? data.values : decltype(data.values){}, rows, outputs);
    const Dataset with_target{table.table(), data.schema, labels, values, state.weights, {}};
    const auto gappy = std::count_if(table.gaps.begin(), table.gaps.end(),
                                     [](const detail::Rows& gaps) { return !gaps.empty(); });
    state.forests.resize(iterative ? table.columns() : 1);
    do {
      const std::vector<double> before = table.cells;
      if (iterative) {
        round_by_column(state, execution);
      } else {
        round_by_proximity(state, supervised ? &with_target : nullptr, execution);
      }
      state.changes.push_back(change(state, before, spreads));
      // A lone column with gaps is learned from cells that never change.
    } while (!(iterative && gappy == 1) && !has_settled(state.changes, options));
    return state;
  }

  static void round_by_column(State& state, const Execution& execution) {
    FilledTable& table = state.training;
    for (const std::size_t j : column_order(table)) {
      if (table.gaps[j].empty() || table.columns() == 1) continue;
      state.forests[j].reset();
      state.forests[j] = column_forest(state, j, execution);
      detail::fill_column(*state.forests[j], table, j, table.gaps[j], execution);
    }
  }

  static void round_by_proximity(State& state, const Dataset* with_target,
                                 const Execution& execution) {
    FilledTable& table = state.training;
    const Options& options = state.options.forest;
    state.forests[0].reset();
    const Forest& forest = state.forests[0].emplace(
        with_target != nullptr ? fit(*with_target, options, execution)
                               : detail::grow_contrast_forest(table, state.features, state.weights,
                                                              options, execution));
    detail::fill_by_proximity(forest, detail::index_all_rows(forest, table, execution), table,
                              state.weights, table, execution);
  }

  /// The mean movement of the filled cells, each in units of its column's spread.
  static double change(const State& state, const std::vector<double>& before,
                       const std::vector<double>& spreads) {
    const FilledTable& table = state.training;
    double moved = 0;
    double cells = 0;
    for (std::size_t j = 0; j < table.columns(); ++j) {
      if (!(spreads[j] > 0)) continue;
      for (const std::uint32_t row : table.gaps[j]) {
        moved += detail::RoughFill::distance(state.features[j], table.column(j)[row],
                                             before[j * table.rows + row]) /
                 spreads[j];
        ++cells;
      }
    }
    return cells > 0 ? moved / cells : 0;
  }

  /// Forests are noisy, so the movement levels off above 0.
  static bool has_settled(const std::vector<double>& changes, const ImputerOptions& options) {
    constexpr double kLeastFall = 0.75;
    const std::size_t rounds = changes.size();
    return rounds >= options.max_rounds || changes.back() <= options.tolerance ||
           (rounds > 1 && changes.back() > kLeastFall * changes[rounds - 2]);
  }

  void replay_columns(FilledTable& table, const Execution& execution) const {
    constexpr std::size_t kLeastPasses = 3;
    std::vector<std::uint32_t> gaps_in_row(table.rows);
    for (const detail::Rows& gaps : table.gaps) {
      for (const std::uint32_t row : gaps) ++gaps_in_row[row];
    }
    const std::vector<std::size_t> order = column_order(state_.training);
    std::vector<detail::Rows> open = table.gaps;
    for (std::size_t pass = 0; pass < std::max(state_.changes.size(), kLeastPasses); ++pass) {
      for (const std::size_t j : order) {
        if (open[j].empty()) continue;
        // A column that was complete in training gets its forest when a row first lacks it.
        const Forest& forest = state_.forests[j] ? *state_.forests[j] : late_forests_[j].get([&] {
          return column_forest(state_, j, execution);
        });
        detail::fill_column(forest, table, j, open[j], execution);
        const auto is_final = [&](std::uint32_t row) { return gaps_in_row[row] == 1; };
        open[j].erase(std::remove_if(open[j].begin(), open[j].end(), is_final), open[j].end());
      }
    }
  }

  void replay_proximity(FilledTable& table, const Execution& execution) const {
    const Forest& forest = *state_.forests[0];
    const detail::LeafIndex& index =
        index_.get([&] { return detail::index_all_rows(forest, state_.training, execution); });
    for (std::size_t pass = 0; pass < state_.changes.size(); ++pass) {
      detail::fill_by_proximity(forest, index, state_.training, state_.weights, table, execution);
    }
  }

  State state_;
  std::vector<detail::Lazy<Forest>> late_forests_;
  detail::Lazy<detail::LeafIndex> index_;
};

}  // namespace urwald
