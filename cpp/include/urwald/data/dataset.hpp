#pragma once

#include <cstdint>

#include "urwald/data/table.hpp"
#include "urwald/detail/span.hpp"
#include "urwald/model/schema.hpp"

namespace urwald {

/// Views of the rows to learn from or to score. Targets are row by row, one for each output.
struct Dataset {
  Table table;
  Schema schema;
  Span<const std::int32_t> labels;  ///< Classification: indices into Output::classes.
  Span<const double> values;        ///< Regression.
  Span<const double> weights;       ///< Optional.
  Span<const std::int64_t> groups;  ///< Optional: rows of one group are drawn together.
};

}  // namespace urwald
