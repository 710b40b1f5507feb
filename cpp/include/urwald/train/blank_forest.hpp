#pragma once

#include "urwald/data/dataset.hpp"
#include "urwald/execution.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/train/bagging.hpp"
#include "urwald/train/options.hpp"

namespace urwald::detail {

/// Checks the dataset and the options, and returns all of a forest that does not depend on the
/// search: the schema with its priors, the policies, the sampling plan and the fingerprints.
inline Forest blank_forest(const Dataset& data, const Options& options, const Execution&) {
  Forest forest;
  forest.schema = data.schema;
  forest.aggregation = options.aggregation;
  forest.tie_break = options.tie_break;
  forest.seed = options.seed;
  forest.sampling = plan_sampling(data, options);
  return forest;
}

}  // namespace urwald::detail
