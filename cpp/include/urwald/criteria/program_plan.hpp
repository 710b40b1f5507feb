#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "urwald/criteria/program.hpp"

namespace urwald::detail {

/// Where a tile of values is: a register from 0 up, or a channel of one side of the cuts below 0.
using Place = std::int32_t;

constexpr Place side_place(Op side, std::size_t channel) {
  return -1 - static_cast<Place>(2 * channel + (side == Op::right ? 1 : 0));
}

/// A step works on the accumulator, so that a chain of them touches no memory in between.
struct Step {
  Op op;
  bool loads;  ///< Its first operand; else that is the result of the step before.
  bool keeps;  ///< Its result in `to`; else only the next step needs it.
  Place to;
  std::array<Place, 3> from;
};

/// A program in the order in which it runs, with what is the same for all cuts of a node first.
struct Plan {
  std::vector<std::pair<Place, double>> constants;
  std::vector<std::pair<Place, std::uint32_t>> parent_channels;
  std::vector<Step> for_node;
  std::vector<Step> for_cuts;  ///< They end with the first output in the accumulator.
  std::vector<Place> shared;   ///< What the steps for cuts read of the node's values.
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
      planner.last_ = kNone;
      for (std::size_t i = 0; i < code.size(); ++i) {
        const Value& value = planner.values_[i];
        if (value.phase == phase && value.readers > 0) planner.emit(i);
      }
    }
    for (const Instruction& instruction : code) {
      if (instruction.op != Op::output) continue;
      if (planner.plan_.outputs.empty()) planner.add_step(instruction, Phase::cuts).keeps = false;
      planner.plan_.outputs.push_back(planner.values_[instruction.words[0]].place);
    }
    return std::move(planner.plan_);
  }

 private:
  enum class Phase : std::uint8_t { load, node, cuts };

  static constexpr std::uint32_t kNone = ~std::uint32_t{0};

  struct Value {
    Phase phase = Phase::load;
    std::uint32_t readers = 0;  ///< That have yet to run.
    Place place = 0;
    bool shared = false;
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

  void emit(std::uint32_t i) {
    const Instruction& instruction = code_[i];
    Value& value = values_[i];
    if (reads_side(instruction.op)) {
      value.place = side_place(instruction.op, instruction.words[0]);
    } else if (instruction.op == Op::constant) {
      plan_.constants.emplace_back(value.place = take_register(), instruction.value());
    } else if (instruction.op == Op::parent) {
      plan_.parent_channels.emplace_back(value.place = take_register(), instruction.words[0]);
    } else {
      Step& step = add_step(instruction, value.phase);
      value.place = step.to = take_register();
      last_ = i;
    }
  }

  Step& add_step(Instruction instruction, Phase phase) {
    std::vector<Step>& steps = phase == Phase::node ? plan_.for_node : plan_.for_cuts;
    auto& words = instruction.words;
    if (const std::optional<Op> op = mirrored(instruction.op); op && words[1] == last_) {
      instruction.op = *op;
      std::swap(words[0], words[1]);
    }
    Step step{instruction.op, words[0] != last_, true, 0, {}};
    if (!step.loads && values_[last_].readers == 1) steps.back().keeps = false;
    for (std::size_t k = 0; k < operand_count(step.op); ++k) {
      Value& operand = values_[words[k]];
      step.from[k] = operand.place;
      if (operand.phase != Phase::cuts && phase == Phase::cuts) {
        // Its register is never free again, since the steps for cuts run many times.
        if (!std::exchange(operand.shared, true)) plan_.shared.push_back(operand.place);
      } else if (--operand.readers == 0 && operand.place >= 0) {
        free_.push_back(operand.place);
      }
    }
    return steps.emplace_back(step);
  }

  /// The operation that gives the same with the two operands exchanged.
  static std::optional<Op> mirrored(Op op) {
    if (op == Op::subtract) return Op::subtract_from;
    if (op == Op::divide) return Op::divide_into;
    if (op == Op::add || op == Op::multiply) return op;
    return std::nullopt;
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
  std::uint32_t last_ = kNone;  ///< The instruction whose result is in the accumulator.
  Plan plan_;
};

}  // namespace urwald::detail
