#pragma once

#include <cstddef>
#include <type_traits>

#include "urwald/criteria/objective.hpp"

namespace urwald {

/// The weighted sums over a node, or over one side of a cut, as a criterion's formulas see them.
/// `Number` is double, or a batch of doubles that stands for several cuts at once.
template <class Number>
class Sums {
 public:
  Sums(const double* sums, std::size_t stride, const detail::NodeSums& node)
      : weight(read(sums + detail::kWeightChannel * stride)),
        count(read(sums + detail::kCountChannel * stride)),
        first_(sums + detail::kFirstStatistic * stride),
        stride_(stride),
        node_(node) {}

  Number weight;
  Number count;  ///< Of distinct rows, however often they were drawn.

  /// The number of the criterion's statistics or, if it has none, of the classes in the node.
  std::size_t size() const { return node_.statistics.size(); }

  /// The sum of statistic `i`, or the weight of the node's `i`-th class.
  Number operator[](std::size_t i) const { return read(first_ + i * stride_); }

  /// The mean of statistic `i`, or the proportion of the node's `i`-th class.
  Number mean(std::size_t i) const { return (*this)[i] / weight; }

  /// What was taken off each row's statistic `i`. It is 0 for a criterion of your own.
  double origin(std::size_t i) const { return node_.origins != nullptr ? node_.origins[i] : 0; }

  /// Which class the node's `i`-th is. The classes of several outputs are numbered consecutively.
  std::size_t label(std::size_t i) const { return node_.statistics[i]; }

  /// The classes of an output are the node's `start(output)` to `start(output + 1) - 1`.
  std::size_t start(std::size_t output) const { return node_.output_starts[output]; }
  std::size_t outputs() const { return node_.output_starts.size() - 1; }

 private:
  static Number read(const double* from) {
    if constexpr (std::is_same_v<Number, double>) {
      return *from;
    } else {
      return Number::at(from);
    }
  }

  const double* first_;
  std::size_t stride_;
  const detail::NodeSums& node_;
};

/// One training row, as a criterion's `statistics` sees it.
struct TrainingRow {
  std::size_t index = 0;  ///< In the dataset, to look up data of the criterion's own.
  double y = 0;           ///< The first output: its value, or the index of its class.
};

/// `condition ? a : b` for formulas that take doubles as well as batches.
inline double where(bool condition, double a, double b) { return condition ? a : b; }

}  // namespace urwald
