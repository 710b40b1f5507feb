#pragma once

// What a criterion and the general search say to each other.
//
//   statistic  a number for each row; unless the criterion has its own, one for each class
//   sums       of a set of rows: its weight, its count, then each statistic times the weights
//   channel    a place among the sums

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "urwald/criteria/criterion.hpp"
#include "urwald/criteria/target_unit.hpp"
#include "urwald/data/dataset.hpp"
#include "urwald/detail/span.hpp"

namespace urwald::detail {

inline constexpr std::size_t kWeightChannel = 0;
inline constexpr std::size_t kCountChannel = 1;
inline constexpr std::size_t kFirstStatistic = 2;

/// A scorer may read and write a block of candidates up to the next multiple of this.
inline constexpr std::size_t kTile = 32;

/// The sums of one set of rows. Classes that the node lacks are left out, so that the cost of a
/// node follows the classes that it has.
struct NodeSums {
  const double* sums = nullptr;
  Span<const std::uint32_t> statistics;     ///< Which one each channel after the count holds.
  Span<const std::uint32_t> output_starts;  ///< Where each output's classes start, and the end.
  const double* origins = nullptr;          ///< By statistic, under Origin::least.
};

/// Cuts of one node. Channel c of candidate i is at `c * stride + i`, with the node's channels.
struct Candidates {
  std::size_t count = 0;  ///< A multiple of 8.
  std::size_t stride = 0;
  const double* left = nullptr;
  const double* right = nullptr;
  const std::int32_t* ranks = nullptr;  ///< Negative in a place that holds no cut.
};

/// One thread's way to a criterion's formulas.
class Scorer {
 public:
  Scorer() = default;
  Scorer(const Scorer&) = delete;
  Scorer& operator=(const Scorer&) = delete;
  virtual ~Scorer() = default;

  /// Makes `node` the parent of the candidates to come. Returns the size of the terms whose
  /// difference is a gain, or 0 if that is not known.
  virtual double open(const NodeSums& node) = 0;

  virtual void score(const Candidates& candidates, double* gains) = 0;

  /// Writes Objective::leaf_width values.
  virtual void leaf(const NodeSums& node, double* values) = 0;
};

/// What the statistics of a node's rows are measured from: 0, their mean, or the least of them.
enum class Origin : std::uint8_t { zero, mean, least };

/// A criterion made ready for one dataset.
struct Objective {
  std::size_t width = 0;           ///< Statistics for each row; 0 for the classes.
  std::size_t classes = 0;         ///< If not 0, the formulas are for just so many classes.
  std::vector<double> statistics;  ///< Row by row.
  std::vector<std::string> names;  ///< Of the statistics, for messages; may be empty.
  std::size_t leaf_width = 0;      ///< 0 for the usual leaves: class shares, or mean targets.
  bool reads_count = true;         ///< If not, the count of a cut's side may be left out.
  Origin origin = Origin::zero;
  std::optional<TargetUnit> unit;  ///< If set, the statistics are the targets in this unit.
  bool medians = false;            ///< Absolute error, which is no function of sums.
  std::function<std::unique_ptr<Scorer>()> make_scorer;
};

/// A row's first output: its value, or the index of its class.
inline double first_target(const Dataset& data, std::size_t row) {
  const std::size_t at = row * data.schema.outputs.size();
  return data.schema.task == Task::regression ? data.values[at] : data.labels[at];
}

}  // namespace urwald::detail
