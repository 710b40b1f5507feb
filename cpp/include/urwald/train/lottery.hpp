#pragma once

// Turns a sampling plan into urns to draw from.
//
//   unit    what one draw picks: a row, or a whole group
//   leader  the first row of a unit that takes part, which stands for the unit in its urn

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "urwald/detail/require.hpp"
#include "urwald/model/sampling_plan.hpp"
#include "urwald/train/row_weights.hpp"
#include "urwald/train/urn.hpp"

namespace urwald::detail {

/// A row is expected at most this often in a bag of the usual size, so one tree in twenty omits it.
inline constexpr double kMostExpectedDraws = 3;

/// What is the same for every bag of a plan.
class Lottery {
 public:
  std::vector<Urn> urns;
  std::vector<std::uint32_t> leaders;  ///< By row; empty without groups.
  std::vector<double> factors;         ///< By row, the weight of one draw; empty if always 1.
  std::size_t classes = 0;             ///< Above every label.
  bool balance_each_bag = false;

  explicit Lottery(const SamplingPlan& plan)
      : factors(row_weights(plan)), balance_each_bag(plan.balance_each_bag) {
    if (!plan.labels.empty()) {
      classes = std::size_t{*std::max_element(plan.labels.begin(), plan.labels.end())} + 1;
    }
    if (!plan.groups.empty()) find_leaders(plan);
    const bool mixed_groups = fill_urns(plan);
    // No choice of groups that mix classes is sure to be balanced, so weights do the balancing.
    const bool equal_draws = plan.sampling == Sampling::balanced && !mixed_groups;
    balance_each_bag |= plan.sampling == Sampling::balanced && mixed_groups;
    set_draws(plan, equal_draws);
    if (plan.bootstrap && !factors.empty()) turn_weights_into_odds(plan, equal_draws);
    if (urns[0].size == plan.rows) urns[0].rows = {};
  }

 private:
  std::size_t leader(std::size_t row) const { return leaders.empty() ? row : leaders[row]; }

  void find_leaders(const SamplingPlan& plan) {
    const auto rows = static_cast<std::uint32_t>(plan.rows);
    std::vector<std::uint32_t> first(rows, rows);
    leaders.resize(rows);
    for (std::uint32_t row = 0; row < rows; ++row) {
      std::uint32_t& of_group = first[plan.groups[row]];
      if (plan.takes_part(row)) of_group = std::min(of_group, row);
      leaders[row] = plan.takes_part(row) ? of_group : row;
    }
  }

  /// When sampling by class, a group goes with the rarest class in it. True if some has several.
  bool fill_urns(const SamplingPlan& plan) {
    const bool by_class = plan.sampling != Sampling::uniform;
    urns.resize(by_class ? classes : 1);
    if (!by_class && factors.empty() && leaders.empty()) {
      rows_ = units_ = urns[0].size = static_cast<std::uint32_t>(plan.rows);
      return false;
    }
    std::vector<std::uint32_t> urn_of =
        by_class ? plan.labels : std::vector<std::uint32_t>(plan.rows);
    std::vector<std::size_t> frequency(urns.size());
    for (std::size_t row = 0; row < plan.rows; ++row)
      frequency[urn_of[row]] += plan.takes_part(row) ? 1 : 0;
    bool mixed = false;
    for (std::size_t row = 0; row < plan.rows; ++row) {
      std::uint32_t& of_unit = urn_of[leader(row)];
      mixed |= urn_of[row] != of_unit;
      if (frequency[urn_of[row]] < frequency[of_unit]) of_unit = urn_of[row];
    }
    for (std::uint32_t row = 0; row < plan.rows; ++row) {
      if (plan.takes_part(row) && leader(row) == row) urns[urn_of[row]].rows.push_back(row);
    }
    urns.erase(
        std::remove_if(urns.begin(), urns.end(), [](const Urn& urn) { return urn.rows.empty(); }),
        urns.end());
    for (Urn& urn : urns) units_ += urn.size = static_cast<std::uint32_t>(urn.rows.size());
    rows_ = std::accumulate(frequency.begin(), frequency.end(), std::size_t{0});
    return mixed;
  }

  void set_draws(const SamplingPlan& plan, bool equal_draws) {
    const auto units = static_cast<double>(units_);
    // A count is of rows; with groups it becomes as many groups as hold that many on average.
    const double count =
        static_cast<double>(plan.sample_count) * (units / static_cast<double>(rows_));
    const auto draws_from = [&](double available, double parts) {
      const double wanted = count > 0 ? std::rint(count) / parts : plan.sample_share * available;
      const double draws = std::max(1.0, std::floor(wanted));
      require(plan.bootstrap || draws <= available, "max_samples is ", plan.sample_count,
              ", more than can be drawn without a bootstrap from ", rows_, " rows",
              equal_draws ? " in balanced classes" : "");
      return draws;
    };
    std::uint32_t smallest = urns[0].size;
    for (const Urn& urn : urns) smallest = std::min(smallest, urn.size);
    for (Urn& urn : urns) {
      urn.draws = equal_draws ? draws_from(smallest, static_cast<double>(urns.size()))
                              : draws_from(units, 1) * urn.size / units;
    }
  }

  /// Makes a unit's mean weight its expected draws, as far as the cap allows. What the draws cannot
  /// express stays in `factors`. Balanced urns keep their draws, so class weights stay there too.
  void turn_weights_into_odds(const SamplingPlan& plan, bool equal_draws) {
    std::vector<double> means(plan.rows);
    std::vector<std::uint32_t> sizes(plan.rows);
    for (std::size_t row = 0; row < plan.rows; ++row) {
      means[leader(row)] += factors[row];
      ++sizes[leader(row)];
    }
    double all_draws = 0;
    double all_weight = 0;
    std::vector<double> urn_weights;
    for (const Urn& urn : urns) {
      double weight = 0;
      for (const std::uint32_t row : urn.rows) weight += means[row] /= sizes[row];
      urn_weights.push_back(weight);
      all_draws += urn.draws;
      all_weight += weight;
    }

    std::vector<double> per_weight(plan.rows);  // By leader, the factor for a weight of 1.
    for (std::size_t u = 0; u < urns.size(); ++u) {
      Urn& urn = urns[u];
      const double rate = equal_draws ? urn.draws / urn_weights[u] : all_draws / all_weight;
      const double usual =
          equal_draws ? urn.draws / urn.size : all_draws / static_cast<double>(units_);
      const double cap = kMostExpectedDraws * std::max(1.0, usual);
      std::vector<double> expected;
      for (const std::uint32_t row : urn.rows) expected.push_back(std::min(means[row] * rate, cap));
      const double capped_draws = std::accumulate(expected.begin(), expected.end(), 0.0);
      if (!equal_draws) urn.draws = capped_draws;
      for (std::uint32_t member = 0; member < urn.size; ++member) {
        per_weight[urn.rows[member]] = rate / expected[member] * (capped_draws / urn.draws);
      }
      set_odds(urn, expected);
    }

    for (std::size_t row = 0; row < plan.rows; ++row) factors[row] *= per_weight[leader(row)];
    if (equal_draws && !plan.class_weights.empty()) {
      multiply_weights(factors,
                       [&](std::size_t row) { return plan.class_weights[plan.labels[row]]; });
    }
    round_factors();
  }

  static void set_odds(Urn& urn, const std::vector<double>& expected) {
    constexpr double kCertain = 0x1p32 - 1;
    const auto [least, most] = std::minmax_element(expected.begin(), expected.end());
    if (*least >= *most * (1 - 1e-9)) return;
    for (const double draws : expected) {
      urn.odds.push_back(static_cast<std::uint32_t>(std::rint(draws / *most * kCertain)));
    }
  }

  /// Keeps 24 bits, which hides the rounding that a common factor in the weights brings.
  void round_factors() {
    for (double& factor : factors) {
      int exponent = 0;
      const auto mantissa = static_cast<float>(std::frexp(factor, &exponent));
      factor = std::ldexp(static_cast<double>(mantissa), exponent);
    }
    const auto plain = [](double factor) { return factor == 0 || factor == 1; };
    if (std::all_of(factors.begin(), factors.end(), plain)) factors = {};
  }

  std::size_t rows_ = 0;  // That take part.
  std::size_t units_ = 0;
};

}  // namespace urwald::detail
