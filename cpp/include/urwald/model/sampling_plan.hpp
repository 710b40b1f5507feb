#pragma once

#include <cstdint>
#include <vector>

namespace urwald {

enum class Sampling : std::uint8_t {
  uniform,
  stratified,  ///< Each class gets its share of the draws.
  balanced,    ///< Each class gets as many draws as the smallest has rows.
};

/// All that it takes to draw a tree's bag again from the tree's seed.
struct SamplingPlan {
  std::uint64_t rows = 0;  ///< Of the training table; 0 if the bags are not known.
  bool bootstrap = true;   ///< With replacement.
  Sampling sampling = Sampling::uniform;
  std::uint64_t sample_count = 0;  ///< Draws for a tree; if 0, `sample_share` of the rows.
  double sample_share = 1;
  bool balance_each_bag = false;  ///< Reweights each bag so that its classes weigh the same.

  // By row, and empty where they play no part.
  std::vector<double> sample_weights;
  std::vector<std::uint32_t> groups;  ///< Numbered from 0.
  std::vector<std::uint32_t> labels;  ///< Of the first output.

  std::vector<double> class_weights;  ///< By label; empty for none.
};

}  // namespace urwald
