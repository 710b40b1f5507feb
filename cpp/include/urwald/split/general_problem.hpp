#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include "urwald/criteria/objective.hpp"
#include "urwald/data/dataset.hpp"
#include "urwald/detail/require.hpp"
#include "urwald/split/search.hpp"

namespace urwald::detail {

/// What the general searches of one fit share.
struct SplitProblem {
  Dataset data;  ///< Its targets are in the objective's unit.
  std::shared_ptr<const Criterion> criterion;
  Objective objective;
  std::vector<std::int8_t> monotonic;  ///< Empty unless some feature is constrained.

  bool classifies() const { return data.schema.task == Task::classification; }
  std::size_t outputs() const { return data.schema.outputs.size(); }
  int direction(const RankColumn& column) const {
    return monotonic.empty() ? 0 : monotonic[column.feature];
  }

  /// Sums as text, for an error message.
  std::string describe(const NodeSums& node) const {
    constexpr std::size_t kMostShown = 20;
    std::ostringstream text;
    text << "weight=" << node.sums[kWeightChannel];
    if (objective.reads_count) text << ", count=" << node.sums[kCountChannel];
    for (std::size_t i = 0; i < node.statistics.size(); ++i) {
      if (i == kMostShown) return text.str() + ", ...";
      const std::uint32_t statistic = node.statistics[i];
      if (statistic < objective.names.size()) {
        text << ", " << objective.names[statistic];
      } else {
        text << (objective.width == 0 ? ", classes[" : ", statistics[") << statistic << ']';
      }
      text << '=' << node.sums[kFirstStatistic + i];
    }
    return text.str();
  }

  /// `left` and `right` describe the sums that have a gain of NaN or infinity.
  [[noreturn]] void refuse_gain(double gain, const std::string& left,
                                const std::string& right) const {
    refuse("the gain of criterion '", criterion->name(), "' is ", gain > 0 ? "infinite" : "NaN",
           " for the sums left (", left, ") and right (", right,
           "); guard divisions and logarithms with where or xlogy, and veto a cut with -inf");
  }
};

/// In a node with more rows, a search polls after each pass over them.
inline constexpr std::size_t kRowsBetweenPolls = 4096;

/// How many sides the gaps are to be tried on.
inline int sides_for_gaps(const RankColumn& column) {
  return column.has_missing && column.low < column.high ? 2 : 1;
}

/// Whether a cut on a constrained feature may have sides that predict `left` and `right`.
inline bool keeps_monotonic(const NodeRows& rows, int direction, double left, double right) {
  const auto within = [&](double value) { return rows.lower <= value && value <= rows.upper; };
  return within(left) && within(right) && (direction > 0 ? left <= right : left >= right);
}

}  // namespace urwald::detail
