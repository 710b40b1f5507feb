#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/data/dataset.hpp"
#include "urwald/split/outputs_layout.hpp"
#include "urwald/split/rank_groups.hpp"
#include "urwald/split/search.hpp"

namespace urwald::detail {

/// Gini of the outputs that have many classes, at a cost that does not grow with their number: a
/// row changes one term in each output's sum of squared class weights.
class OutputsTally {
 public:
  OutputsTally(const Dataset& data, const OutputsLayout& layout)
      : data_(data), layout_(layout), class_weights_(layout.tallied_classes) {}

  void open(const NodeRows& rows, const double* weights) {
    rows_ = rows.count;
    weights_ = weights;
    const std::size_t width = layout_.tallied.size();
    if (width == 0) return;
    const std::size_t outputs = data_.schema.outputs.size();
    labels_.resize(rows_ * width);
    std::uint32_t* to = labels_.data();
    for (std::size_t i = 0; i < rows_; ++i) {
      for (const auto& [output, first_label] : layout_.tallied) {
        *to++ = first_label + data_.labels[rows.ids[i] * outputs + output];
      }
    }
    varies_ = !std::equal(labels_.data() + width, to, labels_.data());
  }

  bool varies() const { return varies_; }

  /// Of the cut that follows each group and has sides of these weights, summed over the outputs.
  const double* gains(const RankGroups& groups, const double* left, const double* right) {
    order_by_group(groups, rows_, order_, ends_);
    add_up(order_.begin(), left_);
    add_up(order_.rbegin(), right_);
    gains_.resize(padded(groups.size));
    const double parent = left_[rows_] / left[groups.size - 1];
    for (std::size_t g = 0; g + 1 < groups.size; ++g) {
      gains_[g] = left_[ends_[g]] / left[g] + right_[rows_ - ends_[g]] / right[g] - parent;
    }
    return gains_.data();
  }

 private:
  /// `squares[i]` becomes the sum of the squared class weights of the first i rows.
  template <class Iterator>
  void add_up(Iterator row, std::vector<double>& squares) {
    const std::size_t width = layout_.tallied.size();
    double* const class_weights = class_weights_.data();
    squares.resize(rows_ + 1);
    double sum = 0;
    for (std::size_t i = 0; i < rows_; ++i, ++row) {
      const double weight = weights_[*row];
      double before = 0;
      for (const std::uint32_t label : Span(labels_.data() + *row * width, width)) {
        before += class_weights[label];
        class_weights[label] += weight;
      }
      squares[i + 1] = sum += weight * (2 * before + weight * static_cast<double>(width));
    }
    if (class_weights_.size() < 4 * labels_.size()) {
      std::fill(class_weights_.begin(), class_weights_.end(), 0);
    } else {
      for (const std::uint32_t label : labels_) class_weights[label] = 0;
    }
  }

  const Dataset& data_;
  const OutputsLayout& layout_;
  std::size_t rows_ = 0;
  const double* weights_ = nullptr;
  bool varies_ = false;
  std::vector<std::uint32_t> labels_;  ///< Row by row.
  std::vector<double> class_weights_;  ///< 0 between calls.
  std::vector<std::uint32_t> order_;
  std::vector<std::uint32_t> ends_;
  std::vector<double> left_;
  std::vector<double> right_;
  std::vector<double> gains_;
};

}  // namespace urwald::detail
