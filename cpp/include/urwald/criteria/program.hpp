#pragma once

// A traced formula: a list of operations on doubles, each of which reads earlier ones. Truth is 1
// and falsehood 0. The bytes pass from the tracer to this reader within one process; they are no
// file format.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "urwald/criteria/objective.hpp"
#include "urwald/detail/require.hpp"
#include "urwald/limits.hpp"

namespace urwald {

/// The most operations in a traced formula, and the most statistics of a criterion.
inline constexpr std::size_t kMaxProgramSize = std::size_t{1} << 20;

namespace detail {

/// By ascending number of operands.
enum class Op : std::uint32_t {  // NOLINT(performance-enum-size): a word of the bytes
  constant,
  parent,
  left,
  right,
  output,
  abs,
  sqrt,
  exp,
  log,
  log2,
  floor,
  add,
  subtract,
  subtract_from,
  multiply,
  divide,
  divide_into,
  power,
  minimum,
  maximum,
  less,
  less_equal,
  equal,
  where,
};

inline constexpr std::array<std::string_view, 24> kOpNames{
    "constant", "parent",        "left",     "right",      "output",      "abs",
    "sqrt",     "exp",           "log",      "log2",       "floor",       "add",
    "subtract", "subtract_from", "multiply", "divide",     "divide_into", "power",
    "minimum",  "maximum",       "less",     "less_equal", "equal",       "where"};

constexpr std::size_t operand_count(Op op) {
  if (op < Op::output) return 0;
  if (op < Op::add) return 1;
  return op < Op::where ? 2 : 3;
}

constexpr bool reads_sums(Op op) { return op >= Op::parent && op <= Op::right; }
constexpr bool reads_side(Op op) { return op == Op::left || op == Op::right; }

struct Instruction {
  Op op = Op::constant;
  /// The operands' places in the program; or the channel to read; or the bytes of a constant.
  std::array<std::uint32_t, 3> words{};

  static Instruction of(double value) {
    Instruction constant;
    std::memcpy(constant.words.data(), &value, sizeof value);
    return constant;
  }

  double value() const {
    double value = 0;
    std::memcpy(&value, words.data(), sizeof value);
    return value;
  }

  Span<const std::uint32_t> operands() const { return {words.data(), operand_count(op)}; }
};

struct Program {
  std::vector<Instruction> code;
  std::size_t channels = 0;
  std::size_t outputs = 0;
  bool reads_count = false;
};

/// Reads instructions of 16 bytes each, over sums of so many `channels`. Only the first
/// `cut_outputs` outputs may depend on the sides of a cut. Throws unless it is safe to run.
inline Program read_program(std::string_view bytes, std::size_t channels, std::size_t cut_outputs) {
  require(bytes.size() % sizeof(Instruction) == 0, "a program ends inside an instruction");
  const std::size_t size = bytes.size() / sizeof(Instruction);
  check_limit(size, kMaxProgramSize, "operations in a traced criterion");
  Program program{std::vector<Instruction>(size), channels};
  std::vector<bool> varies(size);
  for (std::size_t i = 0; i < size; ++i) {
    Instruction& instruction = program.code[i];
    std::memcpy(&instruction, bytes.data() + i * sizeof instruction, sizeof instruction);
    require(instruction.op <= Op::where, "instruction ", i, " is of an unknown kind");
    if (reads_sums(instruction.op)) {
      require(instruction.words[0] < channels, "instruction ", i, " reads a sum that is not there");
      program.reads_count |= instruction.words[0] == kCountChannel;
    }
    varies[i] = reads_side(instruction.op);
    for (const std::uint32_t operand : instruction.operands()) {
      require(operand < i && program.code[operand].op != Op::output, "instruction ", i,
              " reads no earlier value");
      varies[i] = varies[i] || varies[operand];
    }
    if (instruction.op != Op::output) continue;
    require(!varies[i] || program.outputs < cut_outputs, "output ", program.outputs,
            " may not depend on the sides of a cut");
    ++program.outputs;
  }
  return program;
}

}  // namespace detail
}  // namespace urwald
