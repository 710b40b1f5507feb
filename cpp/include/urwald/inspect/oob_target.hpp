#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "urwald/data/dataset.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/model/leaf_votes.hpp"

namespace urwald::detail {

/// Scores answers against the training target: by accuracy, where a row with several outputs is
/// right if all of them are, or by R² averaged over the outputs.
///
/// A score comes from `terms()` sums over rows. The first is the weight. In classification the
/// second is the weight of the wrong rows; in regression each output has its squared error, and the
/// first and second moments of its target about the overall mean, all scaled so that no square
/// overflows or vanishes.
class OobTarget {
 public:
  /// Both must outlive it.
  OobTarget(const Forest& forest, const Dataset& data)
      : schema_(forest.schema),
        data_(data),
        outputs_(schema_.outputs.size()),
        classifies_(schema_.task == Task::classification),
        weights_(forest.sampling.sample_weights),
        centres_(outputs_),
        scales_(outputs_, 1) {
    weights_.resize(data.table.rows(), 1);
    const double largest = *std::max_element(weights_.begin(), weights_.end());
    double total = 0;
    for (std::size_t row = 0; row < weights_.size(); ++row) {
      weights_[row] = forest.sampling.takes_part(row) ? weights_[row] / largest : 0;
      total += weights_[row];
    }
    for (std::size_t k = 0; !classifies_ && k < outputs_; ++k) {
      double size = std::numeric_limits<double>::min();
      for (std::size_t row = 0; row < weights_.size(); ++row) {
        if (weights_[row] > 0) size = std::max(size, std::abs(value(row, k)));
      }
      scales_[k] = std::ldexp(1.0, -std::ilogb(size));
      for (std::size_t row = 0; row < weights_.size(); ++row) {
        centres_[k] += weights_[row] * value(row, k) * scales_[k];
      }
      centres_[k] = centres_[k] / total / scales_[k];
    }
  }

  std::size_t terms() const { return classifies_ ? 2 : 1 + 3 * outputs_; }
  double weight(std::size_t row) const { return weights_[row]; }
  const double* weights() const { return weights_.data(); }
  const double* values() const { return data_.values.data(); }
  const std::int32_t* labels() const { return data_.labels.data(); }
  double centre(std::size_t output) const { return centres_[output]; }
  double scale(std::size_t output) const { return scales_[output]; }  ///< A power of two.

  /// Adds to the three terms of one output. `error` and `centred` are times its scale().
  static void add_moments(double weight, double error, double centred, double* sums) {
    sums[0] += weight * square(error);
    sums[1] += weight * centred;
    sums[2] += weight * square(centred);
  }

  /// 1 if any class is wrong, else 0.
  double loss(std::size_t row, const std::int32_t* classes) const {
    bool wrong = false;
    for (std::size_t k = 0; k < outputs_; ++k) wrong |= classes[k] != label(row, k);
    return static_cast<double>(wrong);
  }

  /// The mean squared error over the outputs.
  double loss(std::size_t row, const double* values) const {
    double sum = 0;
    for (std::size_t k = 0; k < outputs_; ++k) sum += square(values[k] - value(row, k));
    return outputs_ == 1 ? sum : sum / static_cast<double>(outputs_);
  }

  void add_terms(std::size_t row, const std::int32_t* classes, double* sums) const {
    sums[0] += weight(row);
    sums[1] += weight(row) * loss(row, classes);
  }

  void add_terms(std::size_t row, const double* values, double* sums) const {
    const double w = weight(row);
    if (w == 0) return;
    sums[0] += w;
    for (std::size_t k = 0; k < outputs_; ++k) {
      const double y = value(row, k);
      add_moments(w, (values[k] - y) * scales_[k], (y - centres_[k]) * scales_[k],
                  sums + 1 + 3 * k);
    }
  }

  /// The terms of one tree's answer to a row.
  void add_terms(std::size_t row, const LeafAnswers& answers, std::uint32_t answer,
                 double* sums) const {
    if (!classifies_) return add_terms(row, &answers.values()[answer], sums);
    bool wrong = false;
    std::size_t output = 0;
    std::size_t offset = 0;
    for_each_vote(schema_, answers, answer, [&](std::uint32_t k) {
      wrong |= k != offset + label(row, output);
      offset += schema_.outputs[output++].classes.size();
    });
    sums[0] += weight(row);
    sums[1] += weight(row) * static_cast<double>(wrong);
  }

  /// 0 without any rows. On a constant target R² is 1 if the answers are right, and else 0.
  double score(const double* sums) const {
    constexpr double kRounding = 1e-13;
    if (!(sums[0] > 0)) return 0;
    if (classifies_) return 1 - sums[1] / sums[0];
    double total = 0;
    for (std::size_t k = 0; k < outputs_; ++k) {
      const double error = sums[1 + 3 * k];
      const double spread = sums[3 + 3 * k] - square(sums[2 + 3 * k]) / sums[0];
      if (spread > kRounding * sums[3 + 3 * k]) {
        total += 1 - error / spread;
      } else if (error <= square(kRounding * centres_[k] * scales_[k]) * sums[0]) {
        total += 1;
      }
    }
    return total / static_cast<double>(outputs_);
  }

 private:
  static double square(double x) { return x * x; }
  double value(std::size_t row, std::size_t k) const { return data_.values[row * outputs_ + k]; }
  int label(std::size_t row, std::size_t k) const { return data_.labels[row * outputs_ + k]; }

  const Schema& schema_;
  const Dataset& data_;
  std::size_t outputs_;
  bool classifies_;
  std::vector<double> weights_;
  std::vector<double> centres_;
  std::vector<double> scales_;
};

}  // namespace urwald::detail
