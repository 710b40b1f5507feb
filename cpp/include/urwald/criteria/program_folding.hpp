#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "urwald/criteria/program.hpp"
#include "urwald/detail/lanes.hpp"
#include "urwald/detail/math.hpp"

#define URWALD_KERNELS "urwald/criteria/program_ops.simd.hpp"
#include "urwald/detail/each_isa.hpp"

namespace urwald::detail {

/// The result of an instruction with operands, whose values `value_of` gives by place.
template <class ValueOf>
double evaluate(const Instruction& instruction, const ValueOf& value_of) {
  double lanes[3][baseline::kDoubleLanes] = {};
  for (std::size_t k = 0; k < operand_count(instruction.op); ++k) {
    lanes[k][0] = value_of(instruction.words[k]);
  }
  baseline::Doubles result[] = {baseline::load<baseline::Doubles>(lanes[0])};
  baseline::apply(instruction.op, result, lanes[1], lanes[2]);
  return result[0][0];
}

/// Rewrites a program for a node that lacks some classes. Their sums are 0, and most of what
/// follows from them drops out, so that the cost of a cut follows the classes that are present.
class ProgramFolder {
 public:
  /// `statistics` ascend, and are the node's channels after the count.
  static std::vector<Instruction> fold(const Program& program,
                                       Span<const std::uint32_t> statistics) {
    ProgramFolder folder;
    std::vector<std::uint32_t> moved;
    moved.reserve(program.code.size());
    for (Instruction instruction : program.code) {
      if (reads_sums(instruction.op)) instruction = in_node(instruction, statistics);
      for (std::size_t k = 0; k < operand_count(instruction.op); ++k) {
        instruction.words[k] = moved[instruction.words[k]];
      }
      moved.push_back(folder.add(instruction));
    }
    return std::move(folder.code_);
  }

 private:
  static Instruction in_node(Instruction read, Span<const std::uint32_t> statistics) {
    if (read.words[0] < kFirstStatistic) return read;
    const std::uint32_t wanted = read.words[0] - kFirstStatistic;
    const std::uint32_t* const found =
        std::lower_bound(statistics.begin(), statistics.end(), wanted);
    if (found == statistics.end() || *found != wanted) return Instruction::of(0);
    read.words[0] = kFirstStatistic + (found - statistics.begin());
    return read;
  }

  std::uint32_t add(Instruction instruction) {
    const Span<const std::uint32_t> operands = instruction.operands();
    if (!operands.empty() && instruction.op != Op::output &&
        std::all_of(operands.begin(), operands.end(), [&](auto i) { return is_constant(i); })) {
      const auto value = [&](std::uint32_t i) { return code_[i].value(); };
      instruction = Instruction::of(evaluate(instruction, value));
    }
    if (const std::optional<std::uint32_t> same = equal_operand(instruction)) return *same;
    code_.push_back(instruction);
    return code_.size() - 1;
  }

  /// The operand that the result is sure to equal. 0 x anything is not 0, but a weight is positive
  /// and finite.
  std::optional<std::uint32_t> equal_operand(const Instruction& instruction) const {
    const Op op = instruction.op;
    const auto [a, b, c] = instruction.words;
    if ((op == Op::add || op == Op::subtract) && is_zero(b)) return a;
    if (op == Op::add && is_zero(a)) return b;
    if ((op == Op::multiply || op == Op::divide) && is_zero(a) && is_weight(b)) return a;
    if (op == Op::multiply && is_weight(a) && is_zero(b)) return b;
    if (op == Op::where && is_constant(a)) return is_zero(a) ? c : b;
    if ((op == Op::minimum || op == Op::maximum) && code_[a].op == op && is_zero(b) &&
        is_zero(code_[a].words[1])) {
      return a;
    }
    return std::nullopt;
  }

  bool is_constant(std::uint32_t i) const { return code_[i].op == Op::constant; }
  bool is_zero(std::uint32_t i) const { return is_constant(i) && code_[i].value() == 0; }
  bool is_weight(std::uint32_t i) const {
    return reads_sums(code_[i].op) && code_[i].words[0] == kWeightChannel;
  }

  std::vector<Instruction> code_;
};

}  // namespace urwald::detail
