#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "urwald/criteria/objective.hpp"
#include "urwald/criteria/program.hpp"
#include "urwald/criteria/program_folding.hpp"
#include "urwald/criteria/program_plan.hpp"
#include "urwald/detail/buffer.hpp"

namespace urwald::detail {

struct TracedFormulas {
  Program gain;    ///< Its outputs are the gain, and the size of the terms that it is made of.
  Program leaf;    ///< Its outputs are the leaf's values.
  bool symmetric;  ///< Exchanging statistics leaves the gain as it is.
};

/// The plans of one program for the sets of classes that one thread has met.
class PlanCache {
 public:
  PlanCache(const Program& program, bool symmetric) : program_(program), symmetric_(symmetric) {}

  /// Valid until the next call.
  const Plan& plan_for(Span<const std::uint32_t> statistics) {
    const bool by_number = symmetric_ || kFirstStatistic + statistics.size() == program_.channels;
    if (by_number) {
      if (by_number_.size() <= statistics.size()) by_number_.resize(statistics.size() + 1);
    } else {
      key_.assign(statistics.begin(), statistics.end());
    }
    std::unique_ptr<Plan>& plan = by_number ? by_number_[statistics.size()] : by_set_[key_];
    if (plan) return *plan;
    constexpr std::size_t kMostSteps = std::size_t{1} << 18;
    if (steps_ > kMostSteps) {
      by_number_.clear();
      by_set_.clear();
      steps_ = 0;
      return plan_for(statistics);
    }
    std::vector<std::uint32_t> present(statistics.begin(), statistics.end());
    if (symmetric_) std::iota(present.begin(), present.end(), 0);
    plan = std::make_unique<Plan>(Planner::plan(ProgramFolder::fold(program_, present)));
    steps_ += plan->size() + present.size();
    return *plan;
  }

 private:
  const Program& program_;
  bool symmetric_;
  std::vector<std::unique_ptr<Plan>> by_number_;
  std::unordered_map<std::u32string, std::unique_ptr<Plan>> by_set_;
  std::u32string key_;
  std::size_t steps_ = 0;
};

}  // namespace urwald::detail

#define URWALD_KERNELS "urwald/criteria/program_scorer.simd.hpp"
#include "urwald/detail/each_isa.hpp"

namespace urwald::detail {

/// Gives an objective the formulas of two programs over its statistics, or over so many `classes`.
inline void set_programs(Objective& objective, std::size_t classes, std::string_view gain,
                         std::string_view leaf, bool symmetric) {
  const std::size_t statistics = objective.width > 0 ? objective.width : classes;
  check_limit(statistics, kMaxProgramSize, "statistics of a criterion");
  const std::size_t channels = kFirstStatistic + statistics;
  const auto formulas = std::make_shared<const TracedFormulas>(
      TracedFormulas{read_program(gain, channels, 1), read_program(leaf, channels, 0), symmetric});
  require(formulas->gain.outputs == 2, "the program of a gain must have two outputs");
  objective.classes = objective.width > 0 ? 0 : classes;
  objective.leaf_width = formulas->leaf.outputs;
  objective.reads_count = formulas->gain.reads_count || formulas->leaf.reads_count;
  objective.make_scorer = [formulas] { return URWALD_DISPATCH(make_program_scorer)(*formulas); };
}

}  // namespace urwald::detail
