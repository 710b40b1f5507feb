#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <string_view>
#include <vector>

#include "urwald/criteria/objective.hpp"
#include "urwald/criteria/plan_cache.hpp"
#include "urwald/criteria/program.hpp"
#include "urwald/detail/buffer.hpp"

namespace urwald::detail {

struct TracedFormulas {
  Program gain;    ///< Its outputs are the gain, and the size of the terms that it is made of.
  Program leaf;    ///< Its outputs are the leaf's values.
  bool symmetric;  ///< Exchanging statistics leaves the gain as it is.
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
