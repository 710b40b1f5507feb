#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "urwald/model/forest.hpp"
#include "urwald/predict/policy.hpp"

namespace urwald::detail {

/// The aggregate of the trees that have answered so far, for each row of a block.
class OobTally {
 public:
  /// The forest and the policy must outlive it.
  OobTally(const Forest& forest, const Policy& policy, std::size_t rows)
      : forest_(forest),
        policy_(policy),
        kind_(kind_of(forest, policy)),
        width_(forest.width),
        trees_(forest.trees.size()),
        counts_(rows),
        sums_(rows * width_),
        totals_(kind_ == Kind::weighted ? rows : 0),
        own_(kind_ == Kind::mean ? 0 : rows * width_),
        kept_(keeps_answers(forest, policy) ? rows * width_ * trees_ : 0, kNone),
        is_stale_(policy ? rows : 0) {}

  static bool keeps_answers(const Forest& forest, const Policy& policy) {
    return policy || is_robust(forest.aggregation);
  }

  /// `weight` is read under `oob_weighted` only. A user's policy sees the answer after flush().
  void add(std::size_t row, std::size_t tree, std::uint32_t answer, double weight) {
    const LeafAnswers& answers = forest_.trees[tree]->answers();
    double* sums = &sums_[row * width_];
    answers.for_each(answer, [&](std::uint32_t k, double value) { sums[k] += value; });
    ++counts_[row];
    if (kind_ == Kind::mean) return;
    double* own = &own_[row * width_];
    if (kind_ == Kind::vote) {
      add_vote(forest_.schema, answers, answer, own);
    } else if (kind_ == Kind::weighted) {
      answers.for_each(answer, [&](std::uint32_t k, double value) { own[k] += weight * value; });
      totals_[row] += weight;
    } else if (kind_ == Kind::robust) {
      answers.for_each(answer, [&](std::uint32_t k, double value) {
        double* sorted = &kept_[(row * width_ + k) * trees_];
        double* end = sorted + counts_[row] - 1;
        double* place = std::partition_point(sorted, end, [&](double x) { return x <= value; });
        std::copy_backward(place, end, end + 1);
        *place = value;
        own[k] = robust_mean(forest_.aggregation, sorted, counts_[row]);
      });
    } else {
      double* kept = &kept_[(row * trees_ + tree) * width_];
      std::fill_n(kept, width_, 0.0);
      answers.for_each(answer, [&](std::uint32_t k, double value) { kept[k] = value; });
      is_stale_[row] = true;
    }
  }

  /// Runs the user's policy on the rows that have new answers, and lists them in `rows`.
  void flush(std::vector<std::uint32_t>& rows) {
    const std::size_t row_size = trees_ * width_;
    rows.clear();
    block_.clear();
    for (std::uint32_t row = 0; row < is_stale_.size(); ++row) {
      if (!is_stale_[row]) continue;
      is_stale_[row] = false;
      rows.push_back(row);
      const double* kept = &kept_[row * row_size];
      block_.insert(block_.end(), kept, kept + row_size);
    }
    if (rows.empty()) return;
    std::vector<double> results(rows.size() * width_);
    policy_({block_.data(), rows.size(), trees_, width_}, results.data());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      std::copy_n(&results[i * width_], width_, &own_[rows[i] * width_]);
    }
  }

  bool has_trees(std::size_t row) const { return counts_[row] > 0; }
  const double* posterior_sums(std::size_t row) const { return &sums_[row * width_]; }

  /// Writes a row's answer, and returns whether it has one.
  bool answer(std::size_t row, double* out) const {
    double total = 1;
    if (is_mean(row) || kind_ == Kind::vote) {
      total = counts_[row];
    } else if (kind_ == Kind::weighted) {
      total = totals_[row];
    }
    const double* numerator = &(is_mean(row) ? sums_ : own_)[row * width_];
    bool complete = true;
    for (std::size_t k = 0; k < width_; ++k) {
      out[k] = has_trees(row) ? numerator[k] / total : kNone;
      complete &= !std::isnan(out[k]);
    }
    return complete;
  }

 private:
  enum class Kind : std::uint8_t { mean, vote, weighted, robust, policy };
  static constexpr double kNone = std::numeric_limits<double>::quiet_NaN();

  static Kind kind_of(const Forest& forest, const Policy& policy) {
    if (policy) return Kind::policy;
    if (is_robust(forest.aggregation)) return Kind::robust;
    if (forest.aggregation == Aggregation::oob_weighted) return Kind::weighted;
    return forest.aggregation == Aggregation::vote ? Kind::vote : Kind::mean;
  }

  bool is_mean(std::size_t row) const {
    return kind_ == Kind::mean || (kind_ == Kind::weighted && totals_[row] == 0);
  }

  const Forest& forest_;
  const Policy& policy_;
  Kind kind_;
  std::size_t width_;
  std::size_t trees_;
  std::vector<std::uint32_t> counts_;
  std::vector<double> sums_;    ///< Of the plain answers, which ties and weights of 0 fall back on.
  std::vector<double> totals_;  ///< Of the weights.
  std::vector<double> own_;     ///< Votes, weighted sums or finished answers, by the kind.
  std::vector<double> kept_;    ///< Every answer: sorted, or as a policy takes them.
  std::vector<bool> is_stale_;
  std::vector<double> block_;
};

}  // namespace urwald::detail
