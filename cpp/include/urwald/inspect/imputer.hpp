#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "urwald/detail/lazy.hpp"
#include "urwald/inspect/imputer_rounds.hpp"

namespace urwald {

/// Fills missing numbers and levels. Threads may share one.
class Imputer {
 public:
  using State = ImputerState;

  /// Only Imputation::proximity reads the target of `data`, and it can do without.
  Imputer(const Dataset& data, const ImputerOptions& options, const Execution& execution = {})
      : Imputer(detail::learn_to_impute(data, options, execution)) {}

  explicit Imputer(State state) : state_(std::move(state)), late_forests_(state_.features.size()) {}

  const State& state() const { return state_; }

  /// A copy of `table` without gaps. Each row's result depends on that row alone.
  FilledTable transform(const Table& table, const Execution& execution = {}) const {
    const detail::Rows all = detail::rows_where(table.rows(), [](std::size_t) { return true; });
    FilledTable filled = detail::find_gaps(table, state_.features, all, execution);
    detail::fill_roughly(filled, state_.rough);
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
  void replay_columns(FilledTable& table, const Execution& execution) const {
    constexpr std::size_t kLeastPasses = 3;
    std::vector<std::uint32_t> gaps_in_row(table.rows);
    for (const detail::Rows& gaps : table.gaps) {
      for (const std::uint32_t row : gaps) ++gaps_in_row[row];
    }
    const std::vector<std::size_t> order = detail::column_order(state_.training);
    std::vector<detail::Rows> open = table.gaps;
    for (std::size_t pass = 0; pass < std::max(state_.changes.size(), kLeastPasses); ++pass) {
      for (const std::size_t j : order) {
        if (open[j].empty()) continue;
        // A column that was complete in training gets its forest when a row first lacks it.
        const Forest& forest = state_.forests[j] ? *state_.forests[j] : late_forests_[j].get([&] {
          return detail::column_forest(state_, j, execution);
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
