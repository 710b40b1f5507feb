#pragma once

// A forest's answers, row by row. A row gets the same bits alone and in any batch. A `policy`
// takes the place of the forest's aggregation.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <vector>

#include "urwald/data/table.hpp"
#include "urwald/execution.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/predict/aggregator.hpp"
#include "urwald/predict/interruptible.hpp"

namespace urwald {
namespace detail {

inline void require_task(const Forest& forest, Task task) {
  if (forest.schema.task == task) return;
  throw std::invalid_argument(task == Task::regression
                                  ? "this forest classifies: use predict_classes or predict_proba"
                                  : "this forest has no classes: use predict");
}

}  // namespace detail

/// `forest.width` numbers for each row: what predict or predict_proba gives, by the forest's task.
inline std::vector<double> aggregate(const Forest& forest, const Table& table,
                                     const Execution& execution = {}, const Policy& policy = {}) {
  const detail::Aggregator aggregator(forest, policy);
  auto answers = detail::zeros<double>(table.rows() * forest.width, execution);
  detail::walk_ranges(forest, table, execution, aggregator.most_rows(),
                      [&](std::size_t first, std::size_t count, const auto& walk) {
                        aggregator.answer(first, count, walk, &answers[first * forest.width]);
                      });
  return answers;
}

/// Regression: `forest.width` values for each row.
inline std::vector<double> predict(const Forest& forest, const Table& table,
                                   const Execution& execution = {}, const Policy& policy = {}) {
  detail::require_task(forest, Task::regression);
  return aggregate(forest, table, execution, policy);
}

/// For each row the probability of every class, the classes of several outputs side by side.
inline std::vector<double> predict_proba(const Forest& forest, const Table& table,
                                         const Execution& execution = {},
                                         const Policy& policy = {}) {
  detail::require_task(forest, Task::classification);
  return aggregate(forest, table, execution, policy);
}

/// For each row and output, an index into Output::classes.
inline std::vector<std::int32_t> predict_classes(const Forest& forest, const Table& table,
                                                 const Execution& execution = {},
                                                 const Policy& policy = {}) {
  detail::require_task(forest, Task::classification);
  const detail::Aggregator aggregator(forest, policy);
  const std::size_t outputs = forest.schema.outputs.size();
  std::vector<std::int32_t> classes(table.rows() * outputs);
  detail::walk_ranges(forest, table, execution, aggregator.most_rows(),
                      [&](std::size_t first, std::size_t count, const auto& walk) {
                        std::vector<double> scores(count * forest.width);
                        aggregator.answer(first, count, walk, scores.data());
                        for (std::size_t i = 0; i < count; ++i) {
                          aggregator.choose(table, first + i, &scores[i * forest.width],
                                            &classes[(first + i) * outputs]);
                        }
                      });
  return classes;
}

/// Every tree's answer: rows x trees x `forest.width`.
inline std::vector<double> predict_trees(const Forest& forest, const Table& table,
                                         const Execution& execution = {}) {
  const std::size_t row_size = forest.trees.size() * forest.width;
  auto answers = detail::zeros<double>(table.rows() * row_size, execution);
  detail::walk_ranges(forest, table, execution, detail::bounded_rows(row_size),
                      [&](std::size_t /*first*/, std::size_t /*count*/, const auto& walk) {
                        detail::write_tree_answers(forest, walk, 0, answers.data());
                      });
  return answers;
}

/// The standard deviation of the trees' answers about their mean, with divisor trees - 1.
inline std::vector<double> predict_std(const Forest& forest, const Table& table,
                                       const Execution& execution = {}) {
  if (forest.trees.size() < 2) {
    throw std::invalid_argument("the trees' standard deviation needs at least two trees");
  }
  return aggregate(forest, table, execution, [](const TreeAnswers& block, double* out) {
    const auto trees = static_cast<double>(block.trees);
    for (std::size_t i = 0; i < block.rows * block.width; ++i) {
      const std::size_t row = i / block.width;
      const std::size_t k = i % block.width;
      // Taken from the first tree's answer, so that trees which agree give exactly 0.
      const auto offset = [&](std::size_t t) { return block.at(row, t, k) - block.at(row, 0, k); };
      double mean = 0;
      double largest = std::numeric_limits<double>::min();
      for (std::size_t t = 0; t < block.trees; ++t) {
        mean += offset(t);
        largest = std::max(largest, std::abs(offset(t)));
      }
      mean /= trees;
      const double scale = 1 / largest;  // Or the squares could overflow, or vanish.
      double squares = 0;
      for (std::size_t t = 0; t < block.trees; ++t) {
        const double deviation = (offset(t) - mean) * scale;
        squares += deviation * deviation;
      }
      out[i] = std::sqrt(squares / (trees - 1)) * largest;
    }
  });
}

/// The leaf that each row reaches in each tree: rows x trees.
inline std::vector<NodeId> apply(const Forest& forest, const Table& table,
                                 const Execution& execution = {}) {
  const std::size_t trees = forest.trees.size();
  auto leaves = detail::zeros<NodeId>(table.rows() * trees, execution);
  const auto visit = [&](std::size_t tree, std::size_t first, std::size_t count,
                         const detail::Word* words) {
    const detail::Packing packing = forest.trees[tree]->packing();
    for (std::size_t i = 0; i < count; ++i) {
      leaves[(first + i) * trees + tree] = packing.child(words[i]);
    }
  };
  detail::walk_ranges(forest, table, execution, std::numeric_limits<std::size_t>::max(),
                      [&](std::size_t, std::size_t, const auto& walk) { walk(visit); });
  return leaves;
}

/// Writes the `forest.width` numbers that aggregate() gives for one row, on the calling thread. It
/// allocates nothing, unless a median or trimmed mean has more than 2,048 answers to sort.
inline void predict_row(const Forest& forest, const Table& table, std::size_t row, double* out) {
  detail::check_table(forest, table);
  if (row >= table.rows()) throw std::invalid_argument("the table has no such row");
  const Policy none;
  detail::Aggregator(forest, none)
      .answer(row, 1, [&](const auto& visit) { detail::walk_row(forest, table, row, visit); }, out);
}

/// What predict_classes gives for one row and output. It allocates nothing up to 2,048 classes.
inline std::int32_t predict_row_class(const Forest& forest, const Table& table, std::size_t row,
                                      std::size_t output = 0) {
  detail::require_task(forest, Task::classification);
  if (output >= forest.schema.outputs.size()) {
    throw std::invalid_argument("the forest has no such output");
  }
  detail::SmallBuffer<double> scores(forest.width);
  detail::SmallBuffer<std::int32_t> classes(forest.schema.outputs.size());
  predict_row(forest, table, row, scores.data());
  const Policy none;
  detail::Aggregator(forest, none).choose(table, row, scores.data(), classes.data());
  return classes.data()[output];
}

}  // namespace urwald
