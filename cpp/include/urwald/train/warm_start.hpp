#pragma once

#include <cstddef>
#include <stdexcept>
#include <tuple>

#include "urwald/train/trainer.hpp"

namespace urwald {

/// Whether two forests drew their bags from the same rows by the same plan.
inline bool same_training(const Forest& a, const Forest& b) {
  const auto facts = [](const Forest& forest) {
    const SamplingPlan& plan = forest.sampling;
    return std::tie(forest.table_fingerprint, forest.target_fingerprint, plan.rows, plan.bootstrap,
                    plan.sampling, plan.sample_count, plan.sample_share, plan.balance_each_bag,
                    plan.sample_weights, plan.groups, plan.labels, plan.class_weights);
  };
  return facts(a) == facts(b);
}

/// The trees of `earlier`, which must have the trainer's schema, then the trainer's trees `first`
/// .. `first + count - 1`. If the two learnt from different rows, the result knows no bags.
inline Forest extend(const Trainer& trainer, const Forest& earlier, std::size_t first,
                     std::size_t count, const Execution& execution = {}) {
  Forest forest = trainer.blank();
  if (!earlier.trees.empty()) {
    if (earlier.width != forest.width || earlier.estimates_target != forest.estimates_target) {
      throw std::invalid_argument("trees cannot be added with a criterion of another leaf value");
    }
    if (!same_training(earlier, forest)) {
      forest.sampling = {};
      forest.table_fingerprint = forest.target_fingerprint = 0;
    }
  }
  forest.trees = earlier.trees;
  const auto grown = trainer.grow(first, count, execution);
  forest.trees.insert(forest.trees.end(), grown.begin(), grown.end());
  return forest;
}

}  // namespace urwald
