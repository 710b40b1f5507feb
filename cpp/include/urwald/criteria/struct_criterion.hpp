#pragma once

#include <cmath>
#include <cstring>
#include <memory>
#include <string>
#include <utility>

#include "urwald/criteria/objective.hpp"
#include "urwald/criteria/struct_contract.hpp"
#include "urwald/criteria/sums.hpp"
#include "urwald/data/dataset.hpp"
#include "urwald/detail/buffer.hpp"
#include "urwald/detail/math.hpp"

#define URWALD_KERNELS "urwald/criteria/batch.simd.hpp"
#include "urwald/detail/each_isa.hpp"
#define URWALD_KERNELS "urwald/criteria/struct_scorer.simd.hpp"
#include "urwald/detail/each_isa.hpp"

namespace urwald {
namespace detail {

/// `rule` must outlive the result.
template <class Rule>
Objective objective_of(const Rule& rule, [[maybe_unused]] const Dataset& data) {
  Objective objective;
  objective.width = contract::width_of<contract::Statistics, Rule>();
  objective.leaf_width = contract::width_of<contract::LeafValue, Rule>();
  objective.reads_count = contract::reads_count<Rule>();
  objective.make_scorer = [&rule] { return URWALD_DISPATCH(make_struct_scorer<Rule>)(rule); };
  if constexpr (contract::kHas<contract::Statistics, Rule>) {
    objective.statistics.resize(data.table.rows() * objective.width);
    for (std::size_t row = 0; row < data.table.rows(); ++row) {
      const auto statistics = rule.statistics(TrainingRow{row, first_target(data, row)});
      std::memcpy(&objective.statistics[row * objective.width], &statistics, sizeof statistics);
    }
  }
  return objective;
}

template <class Rule>
class StructCriterion final : public Criterion {
 public:
  StructCriterion(std::string name, Rule rule) : name_(std::move(name)), rule_(std::move(rule)) {}

  std::string name() const override { return name_; }
  Objective prepare(const Dataset& data) const override { return objective_of(rule_, data); }

 private:
  std::string name_;
  Rule rule_;
};

}  // namespace detail

/// A criterion from a struct with these const members, which several threads call at once:
///
///   template <class T> T impurity(const Sums<T>& s);              // for a unit of weight; or
///   template <class T> T gain(const Sums<T>& left, const Sums<T>& right, const Sums<T>& parent);
///   std::array<double, N> statistics(TrainingRow row);            // optional in classification
///   double leaf_value(const Sums<double>& s);                     // optional; or a std::array
///   double gain_scale(const Sums<double>& parent);                // optional, beside gain
///   static constexpr bool kReadsCount = false;                    // optional; saves time
///
/// A larger gain is better, and minus infinity vetoes a cut. Gains within 1e-14 of gain_scale are a
/// tie, which the seed decides. T is a batch of doubles, with arithmetic, comparisons, where, min,
/// max, abs, sqrt, exp, log, log2 and pow. A formula that needs more can take Sums<double> and be
/// no template, and is then called for one cut at a time.
template <class Rule>
std::shared_ptr<const Criterion> make_criterion(std::string name, Rule rule) {
  using namespace detail::contract;
  using Number =
      std::conditional_t<kScores<Rule, detail::baseline::Batch>, detail::baseline::Batch, double>;
  static_assert(
      kScores<Rule, Number>,
      "a criterion needs `template <class T> T impurity(const urwald::Sums<T>&) const` or "
      "`T gain(left, right, parent) const`, which takes three of those");
  static_assert(!(kHas<Impurity, Rule, Number> && kHas<Gain, Rule, Number>),
                "a criterion has either impurity or gain, not both");
  static_assert(
      width_of<Statistics, Rule>() > 0 || !(kHas<Statistics, Rule> || names<NoStatistics, Rule>()),
      "a criterion's statistics must be `std::array<double, N> "
      "statistics(urwald::TrainingRow) const`");
  static_assert(
      width_of<LeafValue, Rule>() > 0 || !(kHas<LeafValue, Rule> || names<NoLeafValue, Rule>()),
      "a criterion's leaf_value must be const, take `const urwald::Sums<double>&` and "
      "return double or std::array<double, N>");
  if constexpr (kScores<Rule, Number>) {
    return std::make_shared<detail::StructCriterion<Rule>>(std::move(name), std::move(rule));
  } else {
    return nullptr;  // Keeps the assertion's message clear of the errors that would follow.
  }
}

}  // namespace urwald
