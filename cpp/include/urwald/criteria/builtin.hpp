#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>

#include "urwald/criteria/formulas.hpp"
#include "urwald/criteria/struct_criterion.hpp"
#include "urwald/data/dataset.hpp"
#include "urwald/detail/require.hpp"

namespace urwald {
namespace detail {

template <class Rule>
Objective of_rule(const Dataset& data) {
  static constexpr Rule kRule{};
  return objective_of(kRule, data);
}

/// Makes the targets the statistics, for a gain that grows as their power `degree`.
inline Objective with_targets(Objective objective, const Dataset& data, int degree, Origin origin) {
  objective.width = data.schema.outputs.size();
  objective.origin = origin;
  objective.unit = target_unit(data, degree);
  objective.statistics.resize(data.values.size());
  const double scale = 1 / objective.unit->target;
  for (std::size_t i = 0; i < data.values.size(); ++i) {
    const bool weighs = data.weights.empty() || data.weights[i / objective.width] > 0;
    objective.statistics[i] = weighs ? data.values[i] * scale : 0;
  }
  return objective;
}

inline Objective squared_error(const Dataset& data) {
  return with_targets(of_rule<formulas::SquaredError>(data), data, 2, Origin::mean);
}

inline Objective poisson(const Dataset& data) {
  const std::size_t outputs = data.schema.outputs.size();
  for (std::size_t output = 0; output < outputs; ++output) {
    bool positive = false;
    for (std::size_t row = 0; row < data.table.rows(); ++row) {
      if (!data.weights.empty() && data.weights[row] == 0) continue;
      const double y = data.values[row * outputs + output];
      require(y >= 0,
              "Some value(s) of y are negative, which criterion 'poisson' does not allow: ", y,
              " in row ", row);
      positive |= y > 0;
    }
    require(positive, "Sum of y is not positive, which criterion 'poisson' needs it to be");
  }
  return with_targets(of_rule<formulas::Poisson>(data), data, 1, Origin::least);
}

inline Objective absolute_error(const Dataset& data) {
  Objective objective = with_targets({}, data, 1, Origin::zero);
  objective.medians = true;
  return objective;
}

}  // namespace detail

struct BuiltinCriterion {
  std::string_view name;
  Task task;
  Fused fused;
  detail::Objective (*prepare)(const Dataset&);
};

inline constexpr std::array<BuiltinCriterion, 7> kBuiltinCriteria{{
    {"gini", Task::classification, Fused::gini, detail::of_rule<detail::formulas::Gini>},
    {"entropy", Task::classification, Fused::entropy, detail::of_rule<detail::formulas::Entropy>},
    {"log_loss", Task::classification, Fused::entropy, detail::of_rule<detail::formulas::Entropy>},
    {"hellinger", Task::classification, Fused::none, detail::of_rule<detail::formulas::Hellinger>},
    {"squared_error", Task::regression, Fused::squared_error, detail::squared_error},
    {"poisson", Task::regression, Fused::none, detail::poisson},
    {"absolute_error", Task::regression, Fused::none, detail::absolute_error},
}};

/// The criterion of kBuiltinCriteria that has this name.
inline std::shared_ptr<const Criterion> builtin_criterion(std::string_view name) {
  class Builtin final : public Criterion {
   public:
    explicit Builtin(const BuiltinCriterion& entry) : entry_(entry) {}

    std::string name() const override { return std::string(entry_.name); }
    Fused fused() const override { return entry_.fused; }
    detail::Objective prepare(const Dataset& data) const override {
      detail::require(data.schema.task == entry_.task, "criterion '", entry_.name, "' is for ",
                      entry_.task == Task::regression ? "regression" : "classification", " only");
      return entry_.prepare(data);
    }

   private:
    const BuiltinCriterion& entry_;
  };

  std::string known;
  for (const BuiltinCriterion& entry : kBuiltinCriteria) {
    if (entry.name == name) return std::make_shared<Builtin>(entry);
    known.append(" ").append(entry.name);
  }
  detail::refuse("unknown criterion '", name, "'; the built-in ones are", known);
}

}  // namespace urwald
