#pragma once

// Gini and squared error of several outputs. Both are the variance of some numbers in each row, the
// components: a target, or whether the row is of a class.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/data/dataset.hpp"

namespace urwald::detail {

/// What the searches of one fit share.
struct OutputsLayout {
  /// An output with more classes has no components, and is tallied row by row instead.
  static constexpr std::size_t kMostComponents = 4;

  struct Tallied {
    std::size_t output;
    std::uint32_t first_label;
  };

  std::vector<double> factors;           ///< By component.
  std::vector<std::int32_t> indicators;  ///< In classification, the components row by row.
  std::vector<Tallied> tallied;
  std::size_t tallied_classes = 0;

  explicit OutputsLayout(const Dataset& data) {
    const std::size_t outputs = data.schema.outputs.size();
    if (data.schema.task == Task::regression) {
      factors.assign(outputs, 1);
      return;
    }
    struct Component {
      std::size_t output;
      std::size_t label;
    };
    std::vector<Component> components;
    for (std::size_t output = 0; output < outputs; ++output) {
      const std::size_t classes = data.schema.outputs[output].classes.size();
      if (classes > kMostComponents) {
        tallied.push_back({output, static_cast<std::uint32_t>(tallied_classes)});
        tallied_classes += classes;
        continue;
      }
      // The indicators of two classes have the same variance, so one stands for both.
      for (std::size_t label = classes > 2 ? 0 : 1; label < classes; ++label) {
        components.push_back({output, label});
        factors.push_back(classes > 2 ? 1 : std::sqrt(2.0));
      }
    }
    indicators.reserve(data.table.rows() * components.size());
    for (std::size_t row = 0; row < data.table.rows(); ++row) {
      for (const auto& [output, label] : components) {
        const auto own = static_cast<std::size_t>(data.labels[row * outputs + output]);
        indicators.push_back(own == label ? 1 : 0);
      }
    }
  }
};

}  // namespace urwald::detail
