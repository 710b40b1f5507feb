#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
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
/// No result changes, not even the sign of a zero, so classes may be taken out in any stages.
class ProgramFolder {
 public:
  /// `statistics` ascend, and are those of `code` that the node has as its channels after the
  /// count.
  static std::vector<Instruction> fold(const std::vector<Instruction>& code,
                                       Span<const std::uint32_t> statistics) {
    ProgramFolder folder;
    folder.code_.reserve(code.size());
    folder.signs_.reserve(code.size());
    std::vector<std::uint32_t> moved(code.size());
    for (std::size_t i = 0; i < code.size(); ++i) {
      const bool reads = reads_sums(code[i].op);
      moved[i] = folder.add(reads ? in_node(code[i], statistics) : renumbered(code[i], moved));
    }
    folder.drop_unused(moved);
    return std::move(folder.code_);
  }

 private:
  /// What is sure of a value that is no NaN.
  enum class Sign : std::uint8_t { any, no_minus_zero, plus };

  static Instruction renumbered(Instruction instruction, const std::vector<std::uint32_t>& moved) {
    for (std::size_t k = 0; k < operand_count(instruction.op); ++k) {
      instruction.words[k] = moved[instruction.words[k]];
    }
    return instruction;
  }

  void drop_unused(std::vector<std::uint32_t>& moved) {
    std::fill(moved.begin(), moved.end(), 0);
    for (std::size_t i = code_.size(); i-- > 0;) {
      if (code_[i].op == Op::output) moved[i] = 1;
      for (const std::uint32_t operand : code_[i].operands()) moved[operand] |= moved[i];
    }
    std::uint32_t size = 0;
    for (std::size_t i = 0; i < code_.size(); ++i) {
      if (std::exchange(moved[i], size) != 0) code_[size++] = renumbered(code_[i], moved);
    }
    code_.resize(size);
  }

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
    signs_.push_back(sign_of(instruction));
    code_.push_back(instruction);
    return code_.size() - 1;
  }

  Sign sign_of(const Instruction& instruction) const {
    const Op op = instruction.op;
    if (reads_sums(op)) return Sign::plus;
    if (op == Op::constant) return std::signbit(instruction.value()) ? Sign::any : Sign::plus;
    if (op != Op::add && op != Op::multiply && op != Op::divide) return Sign::any;
    const auto [weaker, stronger] =
        std::minmax(signs_[instruction.words[0]], signs_[instruction.words[1]]);
    if (weaker == Sign::plus) return Sign::plus;
    return op == Op::add && stronger != Sign::any ? Sign::no_minus_zero : Sign::any;
  }

  /// The operand that the result is sure to equal. 0 x anything is not 0, but a weight is positive
  /// and finite.
  std::optional<std::uint32_t> equal_operand(const Instruction& instruction) const {
    const Op op = instruction.op;
    const auto [a, b, c] = instruction.words;
    if (op == Op::add && adds_nothing(b, a)) return a;
    if (op == Op::add && adds_nothing(a, b)) return b;
    if (op == Op::subtract && is_zero(b) && signs_[b] == Sign::plus) return a;
    if ((op == Op::multiply || op == Op::divide) && is_zero(a) && is_weight(b)) return a;
    if (op == Op::multiply && is_weight(a) && is_zero(b)) return b;
    if (op == Op::where && is_constant(a)) return is_zero(a) ? c : b;
    if ((op == Op::minimum || op == Op::maximum) && code_[a].op == op && is_zero(b) &&
        is_zero(code_[a].words[1]) && signs_[b] == signs_[code_[a].words[1]]) {
      return a;
    }
    return std::nullopt;
  }

  /// -0 + 0 is 0, and not the first term.
  bool adds_nothing(std::uint32_t term, std::uint32_t to) const {
    return is_zero(term) && (signs_[term] != Sign::plus || signs_[to] != Sign::any);
  }

  bool is_constant(std::uint32_t i) const { return code_[i].op == Op::constant; }
  bool is_zero(std::uint32_t i) const { return is_constant(i) && code_[i].value() == 0; }
  bool is_weight(std::uint32_t i) const {
    return reads_sums(code_[i].op) && code_[i].words[0] == kWeightChannel;
  }

  std::vector<Instruction> code_;
  std::vector<Sign> signs_;
};

}  // namespace urwald::detail
