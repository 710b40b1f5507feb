#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace urwald {

enum class FeatureKind : std::uint8_t {
  numeric,
  categorical,  ///< Split on subsets of its levels.
  ordered,      ///< Has levels too, but is split in their order.
};

/// One column of the table.
struct Feature {
  std::string name;  ///< Empty if the columns have no names.
  FeatureKind kind = FeatureKind::numeric;
  std::vector<std::string> levels;
  std::string type;  ///< What the numbers or levels stand for, such as "datetime"; may be empty.

  /// Whether a cell is a value, not missing: a number, or the index of a level.
  bool holds(double cell) const {
    if (kind == FeatureKind::numeric) return cell == cell;
    return cell >= 0 && cell < static_cast<double>(levels.size()) &&
           cell == static_cast<double>(static_cast<std::uint32_t>(cell));
  }
};

enum class Task : std::uint8_t { classification, regression };

/// One column of the target.
struct Output {
  std::vector<std::string> classes;  ///< The labels as text; empty in regression.
  std::string type;                  ///< The labels' own type, such as "int64"; may be empty.
  std::vector<double> prior;         ///< Each class's share of the training weight.
};

struct Schema {
  Task task = Task::classification;
  std::vector<Feature> features;
  std::vector<Output> outputs;

  /// The classes of all outputs, which leaves number consecutively.
  std::size_t total_classes() const {
    std::size_t total = 0;
    for (const Output& output : outputs) total += output.classes.size();
    return total;
  }
};

}  // namespace urwald
