#pragma once

// Measures a forest's sampling variance directly. The rows are dealt into two halves, and a few
// trees grow on each. Two trees of one half differ by the luck of their bags and features; two of
// different halves differ by their samples as well. The variance falls as the rows grow, but as a
// share of the trees' variance it hardly changes, so the halves speak for the whole.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/data/dataset.hpp"
#include "urwald/detail/random.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/predict/leaf_finder.hpp"
#include "urwald/train/bagging.hpp"
#include "urwald/train/half_contrast.hpp"
#include "urwald/train/lottery.hpp"

namespace urwald::detail {

/// Tree i belongs to half i % 2. The trees are compared at probes: training rows, each answered by
/// the trees that did not draw it.
class HalfSamples {
 public:
  HalfSamples(const Dataset& data, const SamplingPlan& plan, std::uint64_t seed)
      : data_(data), halves_(plan.rows) {
    deal(Lottery(plan), Random(seed));
    std::vector<std::uint32_t> rows;
    for (std::uint32_t row = 0; row < plan.rows; ++row) {
      if (plan.takes_part(row)) rows.push_back(row);
    }
    const std::size_t count = std::min(rows.size(), kMostProbes);
    for (std::size_t i = 0; i < count; ++i) probes_.push_back(rows[i * rows.size() / count]);
  }

  /// Drops the other half from a tree's bag. Threads may call this for different trees.
  void confine(std::size_t tree, Bag& bag) {
    bool any = false;
    for (std::size_t row = 0; row < halves_.size() && !any; ++row) {
      any = halves_[row] == tree % 2 && bag.draws[row] > 0;
    }
    if (!any) return;  // The bag must not be empty; the tree grows, and answers no probe.
    for (std::size_t row = 0; row < halves_.size(); ++row) {
      bag.draws[row] *= static_cast<std::uint32_t>(halves_[row] == tree % 2);
    }
    for (std::size_t row = 0; row < bag.weights.size(); ++row) {
      bag.weights[row] *= static_cast<double>(halves_[row] == tree % 2);
    }
    std::vector<std::uint32_t>& left_out = left_out_[tree];
    left_out.resize(probes_.size());
    std::size_t count = 0;
    for (std::uint32_t probe = 0; probe < probes_.size(); ++probe) {
      left_out[count] = probe;
      count += static_cast<std::size_t>(bag.draws[probes_[probe]] == 0);
    }
    left_out.resize(count);
  }

  /// `halves` holds the trees that grew on the confined bags.
  VarianceRatio compare(const Forest& halves, const Execution& execution) const {
    std::vector<HalfAnswers> answers(probes_.size());
    const auto answer_block = [&](LeafFinder& finder, const Worker&) {
      for (std::size_t tree = 0; tree < kHalfTrees; ++tree) answer(halves, tree, finder, answers);
    };
    for_each_block(halves, data_.table, execution, data_.table.rows(), answer_block);
    return contrast_halves(answers, execution);
  }

 private:
  static constexpr std::size_t kMostProbes = std::size_t{1} << 14;

  /// Each urn is halved, and a group stays whole.
  void deal(const Lottery& lottery, Random random) {
    for (const Urn& urn : lottery.urns) {
      urn.draw_without_replacement((urn.size + random.below(2)) / 2, Random(random.next()),
                                   halves_.data());
    }
    for (std::size_t row = 0; row < lottery.leaders.size(); ++row) {
      halves_[row] = halves_[lottery.leaders[row]];
    }
  }

  /// A probe takes one number from a leaf: the share of its own class, or the components by turns.
  void answer(const Forest& halves, std::size_t index, LeafFinder& finder,
              std::vector<HalfAnswers>& answers) const {
    const std::vector<std::uint32_t>& probes = left_out_[index];
    const auto from = [&](std::size_t row) {
      return std::partition_point(probes.begin(), probes.end(),
                                  [&](std::uint32_t probe) { return probes_[probe] < row; });
    };
    const std::vector<std::uint32_t> here(from(finder.first()),
                                          from(finder.first() + finder.count()));
    std::vector<std::uint32_t> rows(here.size());
    for (std::size_t i = 0; i < here.size(); ++i) {
      rows[i] = probes_[here[i]] - static_cast<std::uint32_t>(finder.first());
    }
    std::vector<NodeId> leaves(here.size());
    const Tree& tree = *halves.trees[index];
    finder.find(tree, rows, leaves.data());
    for (std::size_t i = 0; i < here.size(); ++i) {
      const std::size_t component =
          data_.schema.task == Task::classification
              ? data_.labels[probes_[here[i]] * data_.schema.outputs.size()]
              : here[i] % halves.width;
      double found = 0;
      tree.for_each_value(
          leaves[i], [&](std::uint32_t k, double value) { found += value * (k == component); });
      answers[here[i]].give(index, found);
    }
  }

  const Dataset& data_;
  std::vector<std::uint32_t> halves_;                            ///< By row, 0 or 1.
  std::vector<std::uint32_t> probes_;                            ///< Ascending rows.
  std::array<std::vector<std::uint32_t>, kHalfTrees> left_out_;  ///< By tree, its probes.
};

}  // namespace urwald::detail
