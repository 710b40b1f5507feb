#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/data/dataset.hpp"
#include "urwald/detail/random.hpp"
#include "urwald/execution.hpp"

namespace urwald::bench {

/// A row-major table of random cells, whose target is a noisy function of the first two columns.
template <class T = float>
class Generated {
 public:
  /// Cells are whole numbers below `distinct`, or if that is 0, real numbers of both signs.
  Generated(std::size_t rows, std::size_t columns, Task task = Task::classification,
            std::uint32_t distinct = 0)
      : cells_(rows * columns) {
    detail::Random random(1);
    for (T& cell : cells_) {
      cell = static_cast<T>(distinct > 0 ? random.below(distinct) : 2 * random.uniform() - 1);
    }
    for (std::size_t row = 0; row < rows; ++row) {
      const double signal = 1.0 * cells_[row * columns] - cells_[row * columns + 1];
      values_.push_back(signal + (random.uniform() - 0.5) * (distinct + 1));
      labels_.push_back(values_.back() > 0 ? 1 : 0);
    }
    data.table = Table::row_major(cells_.data(), rows, columns);
    data.schema.task = task;
    data.schema.features.resize(columns);
    data.schema.outputs.resize(1);
    if (task == Task::classification) {
      data.schema.outputs[0].classes = {"no", "yes"};
      data.labels = labels_;
    } else {
      data.values = values_;
    }
  }
  Generated(const Generated&) = delete;
  Generated& operator=(const Generated&) = delete;

  Dataset data;

 private:
  std::vector<T> cells_;
  std::vector<std::int32_t> labels_;
  std::vector<double> values_;
};

inline const Execution kOneThread{1, {}};

}  // namespace urwald::bench
