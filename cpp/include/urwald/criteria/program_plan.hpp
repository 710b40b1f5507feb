#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "urwald/criteria/program.hpp"

namespace urwald::detail {

/// Where a tile of values is: a register from 0 up, or a channel of one side of the cuts below 0.
using Place = std::int32_t;

constexpr Place side_place(Op side, std::size_t channel) {
  return -1 - static_cast<Place>(2 * channel + (side == Op::right ? 1 : 0));
}

struct Step {
  Op op;
  Place to;
  std::array<Place, 3> from;
};

/// A program in the order in which it runs, with what is the same for all cuts of a node first.
struct Plan {
  std::vector<std::pair<Place, double>> constants;
  std::vector<std::pair<Place, std::uint32_t>> parent_channels;
  std::vector<Step> for_node;
  std::vector<Step> for_cuts;
  std::vector<Place> outputs;
  std::size_t registers = 1;

  std::size_t size() const {
    return constants.size() + parent_channels.size() + for_node.size() + for_cuts.size() +
           outputs.size();
  }
};

/// Drops what no output needs, and reuses registers so that they stay in the fastest cache.
class Planner {
 public:
  static Plan plan(const std::vector<Instruction>& code) {
    Planner planner(code);
    for (const Phase phase : {Phase::load, Phase::node, Phase::cuts}) {
      for (std::size_t i = 0; i < code.size(); ++i) {
        const Value& value = planner.values_[i];
        if (value.phase == phase && value.readers > 0) planner.emit(i);
      }
    }
    for (const Instruction& instruction : code) {
      if (instruction.op != Op::output) continue;
      planner.plan_.outputs.push_back(planner.values_[instruction.words[0]].place);
    }
    return std::move(planner.plan_);
  }

 private:
  enum class Phase : std::uint8_t { load, node, cuts };

  struct Value {
    Phase phase = Phase::load;
    std::uint32_t readers = 0;  ///< That have yet to run.
    Place place = 0;
  };

  explicit Planner(const std::vector<Instruction>& code) : code_(code), values_(code.size()) {
    for (std::size_t i = 0; i < code.size(); ++i) {
      Phase& phase = values_[i].phase;
      if (reads_side(code[i].op)) phase = Phase::cuts;
      for (const std::uint32_t operand : code[i].operands()) {
        phase = std::max({phase, Phase::node, values_[operand].phase});
      }
    }
    for (std::size_t i = code.size(); i-- > 0;) {
      if (values_[i].readers == 0 && code[i].op != Op::output) continue;
      for (const std::uint32_t operand : code[i].operands()) ++values_[operand].readers;
    }
  }

  void emit(std::size_t i) {
    const Instruction& instruction = code_[i];
    Value& value = values_[i];
    if (reads_side(instruction.op)) {
      value.place = side_place(instruction.op, instruction.words[0]);
      return;
    }
    Step step{instruction.op, 0, {}};
    for (std::size_t k = 0; k < operand_count(step.op); ++k) {
      Value& operand = values_[instruction.words[k]];
      step.from[k] = operand.place;
      // The steps for cuts run again and again, and need what the node's steps left every time.
      if (operand.phase != Phase::cuts && value.phase == Phase::cuts) continue;
      if (--operand.readers == 0 && operand.place >= 0) free_.push_back(operand.place);
    }
    value.place = step.to = take_register();
    if (step.op == Op::constant) {
      plan_.constants.emplace_back(step.to, instruction.value());
    } else if (step.op == Op::parent) {
      plan_.parent_channels.emplace_back(step.to, instruction.words[0]);
    } else {
      (value.phase == Phase::node ? plan_.for_node : plan_.for_cuts).push_back(step);
    }
  }

  Place take_register() {
    if (free_.empty()) return static_cast<Place>(plan_.registers++);
    const Place place = free_.back();
    free_.pop_back();
    return place;
  }

  const std::vector<Instruction>& code_;
  std::vector<Value> values_;
  std::vector<Place> free_{0};
  Plan plan_;
};

}  // namespace urwald::detail
