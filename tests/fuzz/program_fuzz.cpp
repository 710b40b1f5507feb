// Whatever the reader accepts must run, and folding it for a node must not change what it computes.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "urwald/criteria/prepared_criterion.hpp"
#include "urwald/criteria/program_criterion.hpp"

namespace {

using namespace urwald::detail;

constexpr std::size_t kClasses = 4;
constexpr double kLeft[] = {3, 2, 1, 0, 2, 0};
constexpr double kRight[] = {4.5, 3, 0, 0, 0.5, 4};

/// Most bytes are no instruction. This makes each four into one that is, but for its outputs.
std::string plausible(std::string_view bytes) {
  std::string program;
  const auto append = [&](const Instruction& instruction) {
    program.append(reinterpret_cast<const char*>(&instruction), sizeof instruction);
  };
  append({Op::parent, {}});
  std::uint32_t size = 1;
  for (; bytes.size() >= 4; bytes.remove_prefix(4), ++size) {
    const auto byte = [&](std::size_t i) { return static_cast<std::uint8_t>(bytes[i]); };
    Instruction instruction{static_cast<Op>(byte(0) % kOpNames.size()), {}};
    if (instruction.op == Op::output) instruction.op = Op::add;
    for (std::size_t k = 0; k < 3; ++k) {
      instruction.words[k] =
          reads_sums(instruction.op) ? byte(k + 1) % 6 : size - 1 - byte(k + 1) % size;
    }
    append(instruction.op == Op::constant ? Instruction::of((byte(1) - 8) / 2.) : instruction);
  }
  append({Op::output, {size - 1}});
  append({Op::output, {0}});
  return program;
}

/// The first output, one instruction after another. Sets `signed_zeros` if their sign may matter.
double run_plainly(const Program& program, bool& signed_zeros) {
  std::vector<double> values;
  for (const Instruction& instruction : program.code) {
    const std::uint32_t word = instruction.words[0];
    if (instruction.op == Op::output) return values[word];
    double result = 0;
    if (instruction.op == Op::constant) result = instruction.value();
    if (instruction.op == Op::parent) result = kLeft[word] + kRight[word];
    if (reads_side(instruction.op)) result = (instruction.op == Op::left ? kLeft : kRight)[word];
    if (instruction.op > Op::output) {
      result = evaluate(instruction, [&](std::uint32_t i) { return values[i]; });
    }
    signed_zeros |= result == 0 && std::signbit(result);
    values.push_back(result);
  }
  std::abort();
}

void read_and_run(std::string_view gain, std::string_view leaf) {
  Objective objective;
  try {
    set_programs(objective, kClasses, gain, leaf, false);
  } catch (const std::invalid_argument&) {
    return;
  }
  const double found = score_cut(objective, *objective.make_scorer(), kLeft, kRight)[0];
  bool signed_zeros = false;
  const double wanted =
      run_plainly(read_program(gain, kFirstStatistic + kClasses, 1), signed_zeros);
  if (found != wanted && !(std::isnan(found) && std::isnan(wanted)) && !signed_zeros) std::abort();
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const std::string program = plausible(bytes);
  read_and_run(bytes, {});
  read_and_run(program, {});
  read_and_run(program, bytes);
  return 0;
}
