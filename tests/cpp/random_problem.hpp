#pragma once

// Seeded training problems with the awkward parts of real ones.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string>
#include <vector>

#include "urwald/data/dataset.hpp"
#include "urwald/detail/random.hpp"

namespace urwald::test {

using detail::Random;

inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// Owns what a Dataset views.
struct Problem {
  std::size_t rows = 0;
  Schema schema;
  std::vector<double> cells;  ///< Row by row.
  std::vector<std::int32_t> labels;
  std::vector<double> values;
  std::vector<double> weights;
  std::vector<std::int64_t> groups;

  /// With no classes, a regression.
  Problem(std::size_t row_count, std::size_t column_count, std::size_t classes)
      : rows(row_count),
        cells(row_count * column_count),
        labels(classes > 0 ? row_count : 0),
        values(classes > 0 ? 0 : row_count) {
    schema.task = classes > 0 ? Task::classification : Task::regression;
    schema.features.resize(column_count);
    schema.outputs.resize(1);
    schema.outputs[0].classes = names(classes);
  }

  std::size_t columns() const { return schema.features.size(); }
  double& cell(std::size_t row, std::size_t j) { return cells[row * columns() + j]; }

  void set_levels(std::size_t j, std::size_t levels) {
    schema.features[j].kind = FeatureKind::categorical;
    schema.features[j].levels = names(levels);
  }

  Dataset dense() const {
    return {
        Table::row_major(cells.data(), rows, columns()), schema, labels, values, weights, groups};
  }

  Dataset sparse() {
    starts_.assign(1, 0);
    indices_.clear();
    entries_.clear();
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t j = 0; j < columns(); ++j) {
        if (cell(row, j) == 0 && (row + j) % 7 != 0) continue;  // Some zeros are stored.
        indices_.push_back(static_cast<std::int32_t>(j));
        entries_.push_back(cell(row, j));
      }
      starts_.push_back(static_cast<std::int64_t>(indices_.size()));
    }
    Dataset data = dense();
    data.table = Table::from_sparse({starts_.data(), indices_.data(), Column::of(entries_.data())},
                                    rows, columns());
    return data;
  }

  Problem without_weightless_rows() const {
    Problem rest(0, columns(), 0);
    rest.schema = schema;
    for (std::size_t row = 0; row < rows; ++row) {
      if (weights[row] > 0) rest.append(*this, row);
    }
    return rest;
  }

  /// Has each row as often as its weight says, and no weights.
  Problem repeated() const {
    Problem result(0, columns(), 0);
    result.schema = schema;
    for (std::size_t row = 0; row < rows; ++row) {
      for (int copy = 0; copy < weights[row]; ++copy) result.append(*this, row);
    }
    result.weights.clear();
    return result;
  }

 private:
  static std::vector<std::string> names(std::size_t count) {
    std::vector<std::string> result(count);
    for (std::size_t i = 0; i < count; ++i) result[i] = std::to_string(i);
    return result;
  }

  void append(const Problem& from, std::size_t row) {
    ++rows;
    for (std::size_t j = 0; j < columns(); ++j) cells.push_back(from.cells[row * columns() + j]);
    if (!from.labels.empty()) labels.push_back(from.labels[row]);
    if (!from.values.empty()) values.push_back(from.values[row]);
    if (!from.groups.empty()) groups.push_back(from.groups[row]);
    weights.push_back(from.weights[row]);
  }

  std::vector<std::int64_t> starts_;
  std::vector<std::int32_t> indices_;
  std::vector<double> entries_;
};

template <class T>
T one_of(Random& random, std::initializer_list<T> choices) {
  return choices.begin()[random.below(static_cast<std::uint32_t>(choices.size()))];
}

inline bool chance(Random& random, double probability) { return random.uniform() < probability; }

/// Cauchy-like.
inline double heavy_tail(Random& random) {
  return (random.uniform() - 0.5) / (random.uniform() + 1e-9);
}

/// Fills column `j` with a rising function of `hidden`, which is uniform on [0, 1).
inline void fill_column(Problem& problem, std::size_t j, const std::vector<double>& hidden,
                        Random& random) {
  const std::uint32_t kind = random.below(10);
  const double steps = one_of(random, {2, 3, 17, 60, 255, 257, 700});
  const double gaps = one_of(random, {0.0, 0.0, 0.0, 0.02, 0.5});
  if (kind == 0) problem.set_levels(j, static_cast<std::size_t>(steps));
  for (std::size_t row = 0; row < problem.rows; ++row) {
    const double u = hidden[row];
    const std::array<double, 10> forms{
        std::floor(u * steps),
        std::floor(u * steps),
        std::floor(u * steps) - 1,
        u,
        (u - 0.5) / (u * (1 - u) + 1e-12),
        1.7e9 + std::floor(u * 5000),
        u > 0.9 ? std::floor(u * steps) : std::min(0.0, u - 0.03),        // Mostly 0.
        std::max(std::floor(u * 5), u * 25 - 4 * std::floor(u * 5) - 4),  // Five common values.
        u > 0.95 ? std::numeric_limits<double>::infinity() : u * 1e-300,
        j > 0 ? problem.cell(row, j - 1) : 4.0,  // A copy, or a constant.
    };
    problem.cell(row, j) = chance(random, gaps * (0.5 + u)) ? kNaN : forms[kind];
  }
}

inline void fill_target(Problem& problem, const std::vector<double>& signal, Random& random) {
  const double noise = one_of(random, {0.0, 0.1, 1.0});
  const std::uint32_t kind = random.below(7);
  const auto classes = static_cast<double>(problem.schema.total_classes());
  for (std::size_t row = 0; row < problem.rows; ++row) {
    const double s = chance(random, noise) ? random.uniform() : signal[row];
    if (classes > 0) {
      problem.labels[row] = static_cast<std::int32_t>((kind < 2 ? std::pow(s, 6) : s) * classes);
      continue;
    }
    const std::array<double, 7> forms{
        s,        std::floor(s * 4),  s + heavy_tail(random), s + 1e9,
        s * 1e-9, row == 1 ? 1e9 : s, std::exp(30 * s),
    };
    problem.values[row] = forms[kind];
  }
}

/// Without weights. With no classes, a regression.
inline Problem random_problem(std::size_t rows, std::size_t classes, Random& random) {
  Problem problem(rows, 1 + random.below(chance(random, 0.1) ? 24 : 6), classes);
  std::vector<double> signal(rows);
  std::vector<double> hidden(rows);
  for (std::size_t j = 0; j < problem.columns(); ++j) {
    for (double& u : hidden) u = random.uniform();
    fill_column(problem, j, hidden, random);
    for (std::size_t row = 0; j < 2 && row < rows; ++row) {
      signal[row] = std::fmod(signal[row] + 0.7 * hidden[row], 1);
    }
  }
  fill_target(problem, signal, random);
  return problem;
}

/// Whole, real, or spread over eight orders of magnitude; some are 0, but not the first.
inline std::vector<double> random_weights(std::size_t rows, Random& random) {
  const std::uint32_t kind = random.below(4);
  std::vector<double> weights(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    const double u = random.uniform();
    const std::array<double, 4> forms{1 + std::floor(4 * u), 1 + std::floor(1e5 * u * u * u * u),
                                      0.1 + u, std::exp(18 * u)};
    weights[row] = row > 0 && chance(random, 0.1) ? 0 : forms[kind];
  }
  return weights;
}

}  // namespace urwald::test
