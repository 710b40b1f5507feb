#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "urwald/data/labels.hpp"
#include "urwald/predict/predict.hpp"

namespace urwald {

/// Each row's class, for a classifier with one output: as text, or as a number or an enum.
template <class Label = std::string>
std::vector<Label> predict_labels(const Forest& forest, const Table& table,
                                  const Execution& execution = {}) {
  const std::vector<Label> classes = detail::classes_as<Label>(forest.schema);
  std::vector<Label> labels;
  labels.reserve(table.rows());
  for (const std::int32_t index : predict_classes(forest, table, execution)) {
    labels.push_back(classes[index]);
  }
  return labels;
}

}  // namespace urwald
