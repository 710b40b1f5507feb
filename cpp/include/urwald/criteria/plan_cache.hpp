#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "urwald/criteria/program.hpp"
#include "urwald/criteria/program_folding.hpp"
#include "urwald/criteria/program_plan.hpp"

namespace urwald::detail {

/// The plans of one program for the sets of classes that one thread has met.
class PlanCache {
 public:
  struct Found {
    const Plan& plan;
    /// If not empty, the plan is for these classes, of which the node has some.
    Span<const std::uint32_t> wider;
  };

  PlanCache(const Program& program, bool symmetric) : program_(program), symmetric_(symmetric) {}

  /// Valid until the next call.
  Found plan_for(Span<const std::uint32_t> statistics) {
    if (steps_ > kMostSteps) {
      by_number_.clear();
      by_set_.clear();
      steps_ = 0;
    }
    const bool by_number = symmetric_ || kFirstStatistic + statistics.size() == program_.channels;
    Entry& entry = entry_of(statistics, by_number);
    if (entry.plan) return {*entry.plan, {}};

    present_.assign(statistics.begin(), statistics.end());
    if (symmetric_) std::iota(present_.begin(), present_.end(), 0);
    steps_ += present_.size();
    const Stage& nearest = nearest_stage();
    // Most sets come up once, and to plan for one costs more than to add up some zeros.
    const bool is_near = nearest.statistics.size() <= 2 * present_.size() + 6;
    if (!by_number && is_near && ++entry.borrowings <= kMostBorrowings) {
      return {*nearest.plan, nearest.statistics};
    }
    entry.plan = nearest.statistics.size() == present_.size() ? nearest.plan : add_stage().plan;
    steps_ += entry.plan == stages_[0].plan ? 0 : entry.plan->size();
    return {*entry.plan, {}};
  }

 private:
  static constexpr std::size_t kMostSteps = std::size_t{1} << 18;
  static constexpr int kMostBorrowings = 8;

  struct Entry {
    std::shared_ptr<const Plan> plan;
    int borrowings = 0;
  };

  /// A node's classes are among its ancestors', whose programs are far shorter than the whole.
  struct Stage {
    std::vector<std::uint32_t> statistics;
    std::vector<Instruction> code;  ///< Empty for the program itself.
    std::shared_ptr<const Plan> plan;
  };

  Entry& entry_of(Span<const std::uint32_t> statistics, bool by_number) {
    if (!by_number) return by_set_[key_.assign(statistics.begin(), statistics.end())];
    if (by_number_.size() <= statistics.size()) by_number_.resize(statistics.size() + 1);
    return by_number_[statistics.size()];
  }

  /// Drops the stages that lack a class which is present.
  const Stage& nearest_stage() {
    if (stages_.empty()) {
      std::vector<std::uint32_t> all(program_.channels - kFirstStatistic);
      std::iota(all.begin(), all.end(), 0);
      stages_.push_back({all, {}, std::make_shared<const Plan>(Planner::plan(program_.code))});
    }
    const auto holds_present = [&](const std::vector<std::uint32_t>& all) {
      return std::includes(all.begin(), all.end(), present_.begin(), present_.end());
    };
    while (stages_.size() > 1 && !holds_present(stages_.back().statistics)) stages_.pop_back();
    return stages_.back();
  }

  const Stage& add_stage() {
    const std::size_t count = stages_.size();
    const std::vector<std::uint32_t>& all = stages_.back().statistics;
    std::vector<std::uint32_t> places = present_;
    for (std::uint32_t& place : places) {
      place = std::lower_bound(all.begin(), all.end(), place) - all.begin();
    }
    std::vector<Instruction> code =
        ProgramFolder::fold(count == 1 ? program_.code : stages_.back().code, places);
    auto plan = std::make_shared<const Plan>(Planner::plan(code));
    // Every other stage is a quarter shorter, which bounds their memory.
    if (count > 2 && 4 * code.size() > 3 * stages_[count - 2].code.size()) stages_.pop_back();
    return stages_.emplace_back(Stage{present_, std::move(code), std::move(plan)});
  }

  const Program& program_;
  bool symmetric_;
  std::vector<Entry> by_number_;
  std::unordered_map<std::u32string, Entry> by_set_;
  std::u32string key_;
  std::vector<std::uint32_t> present_;
  std::size_t steps_ = 0;      ///< In the entries.
  std::vector<Stage> stages_;  ///< Each has some of the classes of the one before.
};

}  // namespace urwald::detail
