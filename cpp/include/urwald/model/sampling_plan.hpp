#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/detail/require.hpp"
#include "urwald/detail/span.hpp"
#include "urwald/limits.hpp"

namespace urwald {

enum class Sampling : std::uint8_t {
  uniform,
  stratified,  ///< Each class gets its share of the draws.
  balanced,    ///< Each class gets as many draws as the smallest has rows.
};

/// All that it takes to draw a tree's bag again from the tree's seed.
struct SamplingPlan {
  std::uint64_t rows = 0;  ///< Of the training table; 0 if the bags are not known.
  bool bootstrap = true;   ///< With replacement.
  Sampling sampling = Sampling::uniform;
  std::uint64_t sample_count = 0;  ///< Draws for a tree; if 0, `sample_share` of the rows.
  double sample_share = 1;
  bool balance_each_bag = false;  ///< Reweights each bag so that its classes weigh the same.

  // By row, and empty where they play no part.
  std::vector<double> sample_weights;
  std::vector<std::uint32_t> groups;  ///< Numbered from 0.
  std::vector<std::uint32_t> labels;  ///< Of several outputs, their numbered combinations.

  std::vector<double> class_weights;  ///< By label; empty for none.

  /// Whether a row has any weight; one that has none is as good as absent.
  bool takes_part(std::size_t row) const {
    return (sample_weights.empty() || sample_weights[row] > 0) &&
           (class_weights.empty() || class_weights[labels[row]] > 0);
  }

  bool needs_labels() const {
    return sampling != Sampling::uniform || balance_each_bag || !class_weights.empty();
  }
};

namespace detail {

/// `item` is what one weight belongs to: a row or a class.
inline void check_weights(Span<const double> weights, const char* name, const char* item) {
  for (std::size_t i = 0; i < weights.size(); ++i) {
    require(weights[i] >= 0 && std::isfinite(weights[i]), name,
            " must be finite and not negative, but ", item, " ", i, " has ", weights[i]);
  }
  require(weights.empty() || *std::max_element(weights.begin(), weights.end()) > 0, name,
          " is zero for every ", item, ", from ", item,
          " 0 on: at least one weight must be above zero");
}

}  // namespace detail

/// Throws std::invalid_argument unless bags can be drawn by `plan`, or it says they are not known.
inline void check_plan(const SamplingPlan& plan) {
  using detail::require;
  detail::check_limit(plan.rows, kMaxRows, "rows");
  require(plan.sampling <= Sampling::balanced, "sampling is of an unknown kind");
  require(plan.sample_share > 0, "max_samples must be above 0, not ", plan.sample_share);
  require(plan.bootstrap || plan.sample_share <= 1,
          "max_samples must be at most 1.0 without a bootstrap, not ", plan.sample_share);
  require(plan.sample_count <= kMaxRows &&
              plan.sample_share * static_cast<double>(plan.rows) <= static_cast<double>(kMaxRows),
          "max_samples asks for more than the limit of ", kMaxRows, " draws for a tree");

  for (const std::size_t size :
       {plan.sample_weights.size(), plan.groups.size(), plan.labels.size()}) {
    require(size == 0 || size == plan.rows, "the sampling plan has ", size, " entries for ",
            plan.rows, " rows");
  }
  require(!plan.needs_labels() || plan.labels.size() == plan.rows,
          "the sampling plan lacks its labels");
  for (const std::uint32_t group : plan.groups) {
    require(group < plan.rows, "the sampling plan has a group out of range");
  }
  const std::size_t classes = plan.class_weights.empty()
                                  ? std::max<std::size_t>(plan.rows, kMaxClasses)
                                  : plan.class_weights.size();
  for (const std::uint32_t label : plan.labels) {
    require(label < classes, "the sampling plan has a label out of range");
  }

  detail::check_weights(plan.sample_weights, "sample_weight", "row");
  detail::check_weights(plan.class_weights, "class_weight", "class");
  std::size_t first = 0;
  while (first < plan.rows && !plan.takes_part(first)) ++first;
  require(plan.rows == 0 || first < plan.rows,
          "sample_weight times class_weight is zero for every row");
}

}  // namespace urwald
