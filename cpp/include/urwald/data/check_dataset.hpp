#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "urwald/data/dataset.hpp"
#include "urwald/detail/require.hpp"
#include "urwald/limits.hpp"
#include "urwald/model/sampling_plan.hpp"

namespace urwald::detail {

inline void check_sizes(const Table& table, const Schema& schema) {
  require(table.rows() > 0, "X has no rows");
  require(table.columns() > 0, "X has no columns");
  require(!schema.outputs.empty(), "the schema describes no output");
  check_limit(table.rows(), kMaxRows, "rows");
  check_limit(table.columns(), kMaxColumns, "columns");
  check_limit(schema.outputs.size(), kMaxOutputs, "outputs");
  check_limit(schema.total_classes(), kMaxClasses, "classes");
  require(schema.features.size() == table.columns(), "X has ", table.columns(),
          " columns, but the schema describes ", schema.features.size());
  for (std::size_t j = 0; j < schema.features.size(); ++j) {
    const std::size_t levels = schema.features[j].levels.size();
    require(levels <= kMaxLevels, "too many levels in column ", j, ": ", levels,
            ", and the limit is ", kMaxLevels);
    require(levels == 0 || schema.features[j].kind != FeatureKind::numeric, "column ", j,
            " is numeric, but has levels");
  }
  require(schema.task == Task::classification || schema.total_classes() == 0,
          "the task is regression, but an output has classes");
}

inline void check_target(const Dataset& data) {
  const std::size_t rows = data.table.rows();
  const std::size_t outputs = data.schema.outputs.size();
  const bool classification = data.schema.task == Task::classification;
  const std::size_t size = classification ? data.labels.size() : data.values.size();
  require(size == rows * outputs, "y has ", size, classification ? " labels" : " values",
          ", but X has ", rows, " rows and there are ", outputs, " output(s)");
  for (std::size_t output = 0; classification && output < outputs; ++output) {
    const std::size_t classes = data.schema.outputs[output].classes.size();
    for (std::size_t row = 0; row < rows; ++row) {
      const std::int32_t label = data.labels[row * outputs + output];
      if (label >= 0 && static_cast<std::size_t>(label) < classes) continue;
      refuse("y has the label ", label, " in row ", std::size_t{row}, ", but there are ", classes,
             " classes");
    }
  }
  for (std::size_t i = 0; !classification && i < size; ++i) {
    if (std::abs(data.values[i]) <= kMaxTarget) continue;
    require(!std::isfinite(data.values[i]), "y is too large: row ", i / outputs, " has ",
            data.values[i], ", and the limit is ", kMaxTarget);
    refuse("y contains ", std::isnan(data.values[i]) ? "NaN" : "infinity", ", first in row ",
           i / outputs);
  }
}

/// Throws std::invalid_argument unless the parts of `data` fit each other and the limits.
inline void check_dataset(const Dataset& data) {
  check_sizes(data.table, data.schema);
  check_target(data);
  const auto check_length = [rows = data.table.rows()](std::size_t size, const char* name) {
    require(size == 0 || size == rows, name, " has ", size, " entries, but X has ", rows, " rows");
  };
  check_length(data.weights.size(), "sample_weight");
  check_length(data.groups.size(), "groups");
  check_weights(data.weights, "sample_weight", "row");
}

}  // namespace urwald::detail
