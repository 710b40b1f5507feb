#pragma once

#include <cstddef>
#include <string>

#include "urwald/detail/require.hpp"
#include "urwald/model/provenance.hpp"
#include "urwald/model/schema_difference.hpp"
#include "urwald/train/trainer.hpp"

namespace urwald {

/// The trees of `earlier`, which must have the trainer's schema, then the trainer's trees `first`
/// .. `first + count - 1`. If the two learnt from different rows, the result knows no bags.
inline Forest extend(const Trainer& trainer, const Forest& earlier, std::size_t first,
                     std::size_t count, const Execution& execution = {}) {
  Forest forest = trainer.blank();
  if (!earlier.trees.empty()) {
    const std::string difference = schema_difference(earlier.schema, forest.schema);
    detail::require(difference.empty(),
                    "trees cannot be added: the earlier data and these differ in ", difference);
    detail::require(
        earlier.width == forest.width && earlier.estimates_target == forest.estimates_target,
        "trees cannot be added with a criterion of another leaf value");
    detail::keep_shared_training(forest, earlier);
  }
  forest.trees = earlier.trees;
  trainer.add_trees(forest, first, count, execution);
  return forest;
}

}  // namespace urwald
