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

struct Sides {
  double left[kFirstStatistic + kClasses];
  double right[kFirstStatistic + kClasses];
};

/// Each has fewer classes than the one before, so that programs are folded in stages.
constexpr Sides kCuts[] = {{{4, 3, 1, 1, 2, 0}, {4.5, 3, 0, 0, 0.5, 4}},
                           {{3, 2, 1, 0, 2, 0}, {4.5, 3, 0, 0, 0.5, 4}},
                           {{2, 1, 0, 0, 2, 0}, {4.5, 3, 0, 0, 0.5, 4}}};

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

/// The first output, one instruction after another.
double run_plainly(const Program& program, const Sides& sides) {
  std::vector<double> values;
  for (const Instruction& instruction : program.code) {
    const std::uint32_t word = instruction.words[0];
    if (instruction.op == Op::output) return values[word];
    double result = 0;
    if (instruction.op == Op::constant) result = instruction.value();
    if (instruction.op == Op::parent) result = sides.left[word] + sides.right[word];
    if (reads_side(instruction.op))
      result = (instruction.op == Op::left ? sides.left : sides.right)[word];
    if (instruction.op > Op::output) {
      result = evaluate(instruction, [&](std::uint32_t i) { return values[i]; });
    }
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
  const auto scorer = objective.make_scorer();
  const Program program = read_program(gain, kFirstStatistic + kClasses, 1);
  for (const Sides& sides : kCuts) {
    const double wanted = run_plainly(program, sides);
    for (int visit = 0; visit < 10; ++visit) {  // Only a set that recurs gets a plan of its own.
      const double found = score_cut(objective, *scorer, sides.left, sides.right)[0];
      if (found != wanted && !(std::isnan(found) && std::isnan(wanted))) std::abort();
    }
  }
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
