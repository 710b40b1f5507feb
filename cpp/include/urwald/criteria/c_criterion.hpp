#pragma once

#include <cstddef>
#include <string>

#include "urwald/criteria/block_criterion.hpp"
#include "urwald/criteria/c_interface.h"
#include "urwald/criteria/program.hpp"
#include "urwald/data/dataset.hpp"
#include "urwald/detail/require.hpp"

namespace urwald::detail {

inline void check_c_criterion(const std::string& name, const urwald_criterion& c) {
  require(c.version == URWALD_CRITERION_VERSION, "criterion '", name, "' is for version ",
          c.version, " of the C interface, and this urwald has version ", URWALD_CRITERION_VERSION);
  require((c.impurity == nullptr) != (c.gain == nullptr), "criterion '", name,
          "' must have either impurity or gain");
  require((c.statistics == nullptr) == (c.statistic_count == 0), "criterion '", name,
          "' must have both statistics and a statistic_count, or neither");
  require((c.leaf_value == nullptr) == (c.leaf_width == 0), "criterion '", name,
          "' must have both leaf_value and a leaf_width, or neither");
  check_limit(c.statistic_count, kMaxProgramSize, "statistics of a criterion");
  check_limit(c.leaf_width, kMaxProgramSize, "values in a leaf");
}

/// `extra` is the criterion's data, row by row. The library of `c` must stay loaded.
inline Objective c_objective(const std::string& name, const urwald_criterion& c,
                             const Dataset& data, Span<const double> extra) {
  check_c_criterion(name, c);
  const std::size_t rows = data.table.rows();
  require(extra.size() == rows * c.data_columns, "criterion '", name, "' takes ", c.data_columns,
          " column(s) of criterion_data, not ", extra.size() / std::max<std::size_t>(rows, 1));
  require(c.statistic_count == 0 || data.schema.outputs.size() == 1, "criterion '", name,
          "' takes one output");
  const auto check = [name](const char* function, int code) {
    require(code == 0, function, " of criterion '", name, "' returned the code ", code);
  };

  Objective objective;
  objective.width = c.statistic_count;
  objective.leaf_width = c.leaf_width;
  objective.statistics.resize(rows * objective.width);
  for (std::size_t row = 0; row < rows && objective.width > 0; ++row) {
    check("statistics",
          c.statistics(c.context, first_target(data, row), extra.data() + row * c.data_columns,
                       &objective.statistics[row * objective.width]));
  }

  const std::size_t classes = data.schema.total_classes();
  const std::size_t channels = kFirstStatistic + (objective.width > 0 ? objective.width : classes);
  BlockFormulas formulas;
  if (c.impurity != nullptr) {
    formulas.impurity = [=](std::size_t count, const double* sums, double* out) {
      check("impurity", c.impurity(c.context, count, channels, sums, out));
    };
  }
  formulas.gain = [=](std::size_t count, const double* left, const double* right,
                      const double* parent, double* out) {
    check("gain", c.gain(c.context, count, channels, left, right, parent, out));
  };
  formulas.leaf = [=](const double* sums, double* out) {
    check("leaf_value", c.leaf_value(c.context, channels, sums, out));
  };
  set_formulas(objective, classes, std::move(formulas));
  return objective;
}

}  // namespace urwald::detail
