#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <vector>

#include "urwald/inspect/oob_block.hpp"

namespace urwald::detail {

/// What OobBlock does, for the usual forest: one output, whose answer is a mean of leaves or of
/// votes. A tree's answer then updates a row's loss in a few instructions.
class OobRunningMean {
 public:
  static bool serves(const OobPass& pass) {
    const Forest& forest = pass.forest;
    return !pass.policy && forest.estimates_target && forest.schema.outputs.size() == 1 &&
           (forest.aggregation == Aggregation::mean || forest.aggregation == Aggregation::vote) &&
           (forest.schema.task == Task::regression ? forest.width == 1
                                                   : forest.tie_break == TieBreak::first);
  }

  OobRunningMean(const OobPass& pass, LeafFinder& finder)
      : pass_(pass),
        finder_(finder),
        width_(pass.forest.width),
        classifies_(pass.forest.schema.task == Task::classification),
        sums_(finder.count() * width_),
        states_(finder.count()),
        losses_((finder.count() + kParts - 1) / kParts * kParts) {}

  void add(std::size_t index, double* terms) {
    const Tree& tree = *pass_.forest.trees[index];
    pass_.masks.rows(index, finder_.first(), finder_.count(), rows_);
    const Span<const std::uint32_t> subset(rows_);
    const Word* leaves = finder_.words(tree, &subset);
    classifies_ ? add_classes(tree.answers(), leaves, terms)
                : add_values(tree.answers(), leaves, terms);
  }

  WeightedLoss loss() const {
    std::array<double, kParts> parts{};
    for (std::size_t first = 0; first < losses_.size(); first += kParts) {
      URWALD_UNROLL
      for (std::size_t i = 0; i < kParts; ++i) parts[i] += losses_[first + i];
    }
    return {std::accumulate(parts.begin(), parts.end(), 0.0), weight_};
  }

  bool has_trees(std::size_t row) const { return states_[row].trees > 0; }

  bool answer(std::size_t row, double* out, std::int32_t* classes) const {
    const double trees =
        has_trees(row) ? states_[row].trees : std::numeric_limits<double>::quiet_NaN();
    for (std::size_t k = 0; k < width_; ++k) out[k] = sums_[row * width_ + k] / trees;
    if (classifies_ && has_trees(row)) {
      choose_classes(
          pass_.forest, pass_.table, finder_.first() + row, out, [&] { return out; }, classes);
    }
    return has_trees(row);
  }

 private:
  static constexpr std::size_t kParts = 8;  ///< Sums that do not wait for each other.

  struct State {
    std::uint32_t trees = 0;
    std::uint32_t leader = 0;  ///< The first class with the highest sum.
  };

  void add_values(const LeafAnswers& answers, const Word* leaves, double* terms) {
    const double* values = answers.values().data();
    const double* targets = pass_.target.values() + finder_.first();
    const double* weights = pass_.target.weights() + finder_.first();
    const double centre = pass_.target.centre(0);
    const double scale = pass_.target.scale(0);
    std::array<double, 4> own{};
    double newcomers = 0;
    for (const std::uint32_t row : rows_) {
      const double value = values[Packing::key(leaves[row])];
      const std::uint32_t trees = ++states_[row].trees;
      const double error = (sums_[row] += value) / trees - targets[row];
      const double weight = weights[row];
      if (weight == 0) continue;
      losses_[row] = weight * (error * error);
      newcomers += weight * kFlags[trees == 1];
      own[0] += weight;
      OobTarget::add_moments(weight, (value - targets[row]) * scale,
                             (targets[row] - centre) * scale, &own[1]);
    }
    weight_ += newcomers;
    std::copy(own.begin(), own.end(), terms);
  }

  void add_classes(const LeafAnswers& answers, const Word* leaves, double* terms) {
    const std::int32_t* labels = pass_.target.labels() + finder_.first();
    const double* weights = pass_.target.weights() + finder_.first();
    const bool votes = pass_.forest.aggregation == Aggregation::vote;
    WeightedLoss own;
    double newcomers = 0;
    for (const std::uint32_t row : rows_) {
      State state = states_[row];
      double* sums = &sums_[row * width_];
      // Only the classes of the new leaf can take the lead.
      const auto raise = [&](std::uint32_t k, double share) {
        const double most = sums[state.leader];
        const double sum = sums[k] += share;
        const bool leads = (sum > most) | ((sum >= most) & (k < state.leader));
        state.leader += (k - state.leader) * static_cast<std::uint32_t>(leads);
      };
      const std::uint32_t answer = Packing::key(leaves[row]);
      std::uint32_t vote = answer;
      if (answer >= LeafAnswers::kMixed) {
        for_each_vote(pass_.forest.schema, answers, answer, [&](std::uint32_t k) { vote = k; });
      }
      answer < LeafAnswers::kMixed || votes ? raise(vote, 1) : answers.for_each(answer, raise);
      const auto label = static_cast<std::uint32_t>(labels[row]);
      const double weight = weights[row];
      newcomers += weight * kFlags[state.trees++ == 0];
      states_[row] = state;
      losses_[row] = weight * kFlags[state.leader != label];
      own += {weight * kFlags[vote != label], weight};
    }
    weight_ += newcomers;
    terms[0] = own.weight;
    terms[1] = own.loss;
  }

  /// Compilers would turn a product with a converted bool into a branch, which cannot be predicted.
  static constexpr std::array<double, 2> kFlags{0, 1};

  const OobPass& pass_;
  LeafFinder& finder_;
  std::size_t width_;
  bool classifies_;
  std::vector<double> sums_;
  std::vector<State> states_;
  std::vector<double> losses_;
  double weight_ = 0;  ///< Of the rows that have an answer.
  std::vector<std::uint32_t> rows_;
};

}  // namespace urwald::detail
