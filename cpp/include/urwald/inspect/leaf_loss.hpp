#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/data/dataset.hpp"
#include "urwald/detail/require.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/model/leaf_votes.hpp"

namespace urwald {

/// The error of one tree on one row. Several outputs are averaged.
enum class Loss : std::uint8_t {
  misclassification,  ///< Of the leaf's first most likely class.
  brier,              ///< Summed over the classes, and halved if there are two.
  squared_error,
  absolute_error,
};

namespace detail {

/// Scores leaves against the targets of a dataset, which must outlive it.
class LeafLoss {
 public:
  LeafLoss(const Forest& forest, const Dataset& data, Loss loss)
      : data_(data), loss_(loss), outputs_(forest.schema.outputs.size()) {
    const bool on_classes = loss == Loss::misclassification || loss == Loss::brier;
    require(on_classes == (forest.schema.task == Task::classification), "this metric is for ",
            on_classes ? "classification" : "regression");
    require(on_classes || forest.width == outputs_, "a leaf has ", forest.width,
            " values and y has ", outputs_, ", so the metric must be a function");
    std::uint32_t first = 0;
    for (std::uint32_t output = 0; output < outputs_; ++output) {
      const auto count = static_cast<std::uint32_t>(forest.schema.outputs[output].classes.size());
      classes_.insert(classes_.end(), count, {output, first, count == 2 ? 0.5 : 1});
      first += count;
    }
    for (const Output& output : forest.schema.outputs) {
      brier_of_nothing_ += output.classes.size() == 2 ? 0.5 : 1;
    }
  }

  /// By node, the one number that its loss depends on: a class or a value. Empty if it takes more.
  std::vector<double> single_answers(const Tree& tree) const {
    std::vector<double> answers(outputs_ == 1 && loss_ != Loss::brier ? tree.size() : 0);
    for (NodeId node = 0; node < answers.size(); ++node) {
      if (!tree.is_leaf(node)) continue;
      if (loss_ == Loss::misclassification) {
        for_each_vote(data_.schema, tree, node, [&](std::uint32_t k) { answers[node] = k; });
      } else {
        tree.for_each_value(node, [&](std::uint32_t, double value) { answers[node] = value; });
      }
    }
    return answers;
  }

  /// `answers` are the tree's single_answers.
  double operator()(const Tree& tree, const std::vector<double>& answers, NodeId leaf,
                    std::size_t row) const {
    if (answers.empty()) return total(tree, leaf, row) / static_cast<double>(outputs_);
    if (loss_ == Loss::misclassification) return answers[leaf] != data_.labels[row];
    return of_gap(answers[leaf] - data_.values[row]);
  }

 private:
  struct Class {
    std::uint32_t output;
    std::uint32_t first;  // Of its output.
    double brier_scale;
  };

  double total(const Tree& tree, NodeId leaf, std::size_t row) const {
    if (loss_ == Loss::misclassification) return mistakes(tree, leaf, row);
    double sum = brier_of_nothing_;
    if (loss_ == Loss::brier) {
      tree.for_each_value(leaf, [&](std::uint32_t k, double p) {
        sum += classes_[k].brier_scale * p * (p - 2 * is_true(row, k));
      });
      return sum;
    }
    sum = 0;
    tree.for_each_value(leaf, [&](std::uint32_t k, double value) {
      sum += of_gap(value - data_.values[row * outputs_ + k]);
    });
    return sum;
  }

  double of_gap(double gap) const {
    return loss_ == Loss::squared_error ? gap * gap : std::abs(gap);
  }

  double is_true(std::size_t row, std::uint32_t k) const {
    const Class& of = classes_[k];
    return k - of.first == static_cast<std::uint32_t>(data_.labels[row * outputs_ + of.output]);
  }

  double mistakes(const Tree& tree, NodeId leaf, std::size_t row) const {
    double right = 0;
    for_each_vote(data_.schema, tree, leaf, [&](std::uint32_t k) { right += is_true(row, k); });
    return static_cast<double>(outputs_) - right;
  }

  const Dataset& data_;
  Loss loss_;
  std::size_t outputs_;
  std::vector<Class> classes_;
  double brier_of_nothing_ = 0;  // If every probability were 0.
};

}  // namespace detail
}  // namespace urwald
