#pragma once

// Formulas that are called with whole arrays: NumPy callbacks, and the C interface.

#include <cmath>
#include <cstddef>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "urwald/criteria/objective.hpp"

namespace urwald::detail {

/// Sum c of set i is at `c * count + i`. Every class has its channel, and every set has rows.
struct BlockFormulas {
  std::function<void(std::size_t count, const double* sums, double* out)> impurity;
  /// Used if there is no impurity. `parent` is one set.
  std::function<void(std::size_t count, const double* left, const double* right,
                     const double* parent, double* out)>
      gain;
  std::function<void(const double* sums, double* out)> leaf;
};

class BlockScorer final : public Scorer {
 public:
  BlockScorer(const BlockFormulas& formulas, std::size_t channels)
      : formulas_(formulas), channels_(channels) {}

  double open(const NodeSums& node) override {
    node_ = node;
    spread(node, parent_);
    if (!formulas_.impurity) return 0;
    formulas_.impurity(1, parent_.data(), &loss_);
    loss_ *= parent_[kWeightChannel];
    return std::abs(loss_);
  }

  void score(const Candidates& candidates, double* gains) override {
    constexpr std::size_t kMostSums = std::size_t{1} << 16;
    for (std::size_t i = 0; i < candidates.count;) {
      cuts_.clear();
      for (; i < candidates.count && cuts_.size() * channels_ < kMostSums; ++i) {
        if (candidates.ranks[i] >= 0) cuts_.push_back(i);
      }
      if (cuts_.empty()) return;
      const std::size_t count = cuts_.size();
      sums_.assign(2 * count * channels_, 0);
      results_.resize(2 * count);
      formulas_.impurity ? score_by_impurity(candidates) : score_by_gain(candidates);
      for (std::size_t k = 0; k < count; ++k) gains[cuts_[k]] = results_[k];
    }
  }

  void leaf(const NodeSums& node, double* values) override {
    spread(node, sums_);
    formulas_.leaf(sums_.data(), values);
  }

 private:
  static std::size_t channel_of(const NodeSums& node, std::size_t c) {
    return c < kFirstStatistic ? c : kFirstStatistic + node.statistics[c - kFirstStatistic];
  }

  void spread(const NodeSums& node, std::vector<double>& sums) const {
    sums.assign(channels_, 0);
    for (std::size_t c = 0; c < kFirstStatistic + node.statistics.size(); ++c) {
      sums[channel_of(node, c)] = node.sums[c];
    }
  }

  void gather(const double* side, std::size_t stride, double* to, std::size_t to_stride) const {
    for (std::size_t c = 0; c < kFirstStatistic + node_.statistics.size(); ++c) {
      double* const channel = to + channel_of(node_, c) * to_stride;
      for (std::size_t k = 0; k < cuts_.size(); ++k) channel[k] = side[c * stride + cuts_[k]];
    }
  }

  void score_by_impurity(const Candidates& candidates) {
    const std::size_t count = cuts_.size();
    gather(candidates.left, candidates.stride, sums_.data(), 2 * count);
    gather(candidates.right, candidates.stride, sums_.data() + count, 2 * count);
    formulas_.impurity(2 * count, sums_.data(), results_.data());
    for (std::size_t k = 0; k < count; ++k) {
      results_[k] = loss_ - (sums_[k] * results_[k] + sums_[count + k] * results_[count + k]);
    }
  }

  void score_by_gain(const Candidates& candidates) {
    const std::size_t count = cuts_.size();
    double* const right = sums_.data() + count * channels_;
    gather(candidates.left, candidates.stride, sums_.data(), count);
    gather(candidates.right, candidates.stride, right, count);
    formulas_.gain(count, sums_.data(), right, parent_.data(), results_.data());
  }

  const BlockFormulas& formulas_;
  std::size_t channels_;
  NodeSums node_;
  double loss_ = 0;  ///< The parent's weight x impurity.
  std::vector<double> parent_;
  std::vector<std::size_t> cuts_;
  std::vector<double> sums_;
  std::vector<double> results_;
};

/// Gives an objective formulas over its statistics, or over so many `classes`.
inline void set_formulas(Objective& objective, std::size_t classes, BlockFormulas formulas) {
  objective.classes = objective.width > 0 ? 0 : classes;
  objective.make_scorer = [channels = kFirstStatistic + objective.width + objective.classes,
                           shared = std::make_shared<const BlockFormulas>(std::move(formulas))] {
    return std::make_unique<BlockScorer>(*shared, channels);
  };
}

}  // namespace urwald::detail
