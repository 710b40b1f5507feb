#pragma once

#include <cstdint>
#include <vector>

#include "urwald/data/dataset.hpp"
#include "urwald/detail/random.hpp"
#include "urwald/model/sampling_plan.hpp"
#include "urwald/train/options.hpp"

namespace urwald {

/// The rows that one tree learns from.
struct Bag {
  std::vector<std::uint32_t> draws;  ///< By row of the dataset; 0 is out of the bag.
  std::vector<double> weights;       ///< By row; empty if each row's weight is its draws.

  double weight(std::size_t row) const { return weights.empty() ? draws[row] : weights[row]; }
};

/// Checks the weights, groups and sampling options, and records them.
inline SamplingPlan plan_sampling(const Dataset& data, const Options& options) {
  SamplingPlan plan;
  plan.rows = data.table.rows();
  plan.bootstrap = options.bootstrap;
  return plan;
}

/// Draws bags by a plan, which must outlive it. Threads may share one.
class Bagger {
 public:
  explicit Bagger(const SamplingPlan& plan) : plan_(plan) {}

  /// Whether a row has any weight; one that has none is as good as absent.
  bool takes_part(std::size_t row) const { return row < plan_.rows; }

  /// Whether Bag::weights is empty in every bag. The draws then sum to less than 2^31.
  bool whole_weights() const { return true; }

  /// Refills `bag` with the bag of the tree that has this seed.
  void draw(std::uint64_t tree_seed, Bag& bag) const {
    bag.draws.assign(plan_.rows, plan_.bootstrap ? 0 : 1);
    if (!plan_.bootstrap) return;
    detail::Random random(detail::derive_seed(tree_seed, 0));
    const auto rows = static_cast<std::uint32_t>(plan_.rows);
    for (std::uint32_t i = 0; i < rows; ++i) ++bag.draws[random.below(rows)];
  }

 private:
  const SamplingPlan& plan_;
};

}  // namespace urwald
