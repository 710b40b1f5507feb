#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "urwald/detail/lazy.hpp"
#include "urwald/inspect/imputer_check.hpp"
#include "urwald/inspect/imputer_rounds.hpp"

namespace urwald {

/// Fills missing numbers and levels. Threads may share one.
class Imputer {
 public:
  using State = ImputerState;

  /// Only Imputation::proximity reads the target of `data`, and it can do without.
  Imputer(const Dataset& data, const ImputerOptions& options, const Execution& execution = {})
      : Imputer(detail::learn_to_impute(data, options, execution)) {}

  /// Throws std::invalid_argument if the parts of `state` do not fit together.
  explicit Imputer(State state) : state_(std::move(state)), late_forests_(state_.features.size()) {
    detail::check_imputer_state(state_);
    for (std::size_t j = 0; j < state_.features.size(); ++j) {
      names_rows_.push_back(detail::names_rows(state_, j));
    }
  }

  const State& state() const { return state_; }

  /// A copy of `table` without gaps. Each row's result depends on that row alone.
  FilledTable transform(const Table& table, const Execution& execution = {}) const {
    const detail::RowList all = detail::rows_where(table.rows(), [](std::size_t) { return true; });
    FilledTable filled = detail::find_gaps(table, state_.features, all, execution);
    detail::fill_roughly(filled, state_.rough);
    const auto complete = [](const detail::RowList& gaps) { return gaps.empty(); };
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
  /// Each pass takes the forests of its own round. Those of the last round alone would trust first
  /// guesses as they learned to trust refined ones, which measurably raises the error.
  void replay_columns(FilledTable& table, const Execution& execution) const {
    constexpr std::size_t kLeastPasses = 3;
    std::vector<std::uint32_t> gaps_in_row(table.rows);
    for (const detail::RowList& gaps : table.gaps) {
      for (const std::uint32_t row : gaps) ++gaps_in_row[row];
    }
    const std::vector<std::size_t> order = detail::column_order(state_.training);
    const std::size_t rounds = state_.changes.size();
    const std::size_t passes = std::max(rounds, kLeastPasses);
    for (std::size_t step = 0; step < passes * order.size(); ++step) {
      const std::size_t pass = step / order.size();
      const std::size_t j = order[step % order.size()];
      detail::RowList rows;  // A row's only gap feeds no other, so it waits for the last pass.
      for (const std::uint32_t row : table.gaps[j]) {
        if (gaps_in_row[row] > 1 || pass + 1 == passes) rows.push_back(row);
      }
      if (rows.empty() || names_rows_[j]) continue;
      const Execution part = detail::at_step(execution, step, passes * order.size());
      const auto& learned =
          state_.forests[std::min(pass, rounds - 1) * order.size() + step % order.size()];
      // A column that was complete in training gets its forest when a row first lacks it.
      const auto grow = [&] { return detail::column_forest(state_, j, part); };
      detail::fill_column(learned ? *learned : late_forests_[j].get(grow), table, j, rows, part);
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
  std::vector<bool> names_rows_;  ///< By column.
  std::vector<detail::Lazy<Forest>> late_forests_;
  detail::Lazy<detail::LeafIndex> index_;
};

}  // namespace urwald
