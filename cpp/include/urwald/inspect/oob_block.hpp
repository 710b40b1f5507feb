#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/inspect/oob_masks.hpp"
#include "urwald/inspect/oob_tally.hpp"
#include "urwald/inspect/oob_target.hpp"
#include "urwald/inspect/oob_weights.hpp"
#include "urwald/predict/leaf_finder.hpp"
#include "urwald/predict/ties.hpp"

namespace urwald::detail {

/// What the blocks of one out-of-bag pass share.
struct OobPass {
  const Forest& forest;
  const Table& table;
  const Policy& policy;
  const OobMasks& masks;
  const OobTarget& target;
  const OobWeights& weights;  ///< Empty unless the aggregation is `oob_weighted`.
};

struct WeightedLoss {
  double loss = 0;
  double weight = 0;

  WeightedLoss& operator+=(const WeightedLoss& other) {
    loss += other.loss;
    weight += other.weight;
    return *this;
  }
};

/// Takes a loaded block of training rows through the trees that never drew them, one tree at a
/// time, and keeps each row's answer and loss up to date. Rows are counted from the block's first.
class OobBlock {
 public:
  OobBlock(const OobPass& pass, LeafFinder& finder)
      : pass_(pass),
        finder_(finder),
        classifies_(pass.forest.schema.task == Task::classification),
        tally_(pass.forest, pass.policy, finder.count()),
        losses_(finder.count()),
        answer_(pass.forest.width),
        classes_(pass.forest.schema.outputs.size()) {}

  /// Lets a tree answer its rows, and adds the terms of its own score to `terms`.
  void add(std::size_t index, double* terms) {
    const Tree& tree = *pass_.forest.trees[index];
    const std::size_t first = finder_.first();
    pass_.masks.rows(index, first, finder_.count(), rows_);
    const Span<const std::uint32_t> subset(rows_);
    const Word* leaves = finder_.words(tree, &subset);
    const double* weight = nullptr;
    if (!pass_.weights.empty()) {
      weight = pass_.weights[index].data() + pass_.masks.count_before(index, first);
    }
    for (const std::uint32_t row : rows_) {
      const std::uint32_t answer = Packing::key(leaves[row]);
      tally_.add(row, index, answer, weight != nullptr ? *weight++ : 1);
      if (!pass_.forest.estimates_target) continue;
      pass_.target.add_terms(first + row, tree.answers(), answer, terms);
      if (!pass_.policy) score(row);
    }
  }

  /// The loss of the trees so far, over the rows that have an answer.
  WeightedLoss loss() {
    if (pass_.policy) {
      tally_.flush(rows_);
      for (std::size_t i = 0; pass_.forest.estimates_target && i < rows_.size(); ++i) {
        score(rows_[i]);
      }
    }
    WeightedLoss total;
    for (const WeightedLoss& loss : losses_) total += loss;
    return total;
  }

  bool has_trees(std::size_t row) const { return tally_.has_trees(row); }

  /// Writes a row's answer as of the last loss(), and returns whether it has one; if so, and in
  /// classification, also its classes.
  bool answer(std::size_t row, double* out, std::int32_t* classes) const {
    if (!tally_.answer(row, out)) return false;
    if (classifies_) {
      const auto posterior = [&] { return tally_.posterior_sums(row); };
      choose_classes(pass_.forest, pass_.table, finder_.first() + row, out, posterior, classes);
    }
    return true;
  }

 private:
  void score(std::size_t row) {
    const OobTarget& target = pass_.target;
    const std::size_t id = finder_.first() + row;
    if (target.weight(id) == 0 || !answer(row, answer_.data(), classes_.data())) {
      losses_[row] = {};
      return;
    }
    const double loss =
        classifies_ ? target.loss(id, classes_.data()) : target.loss(id, answer_.data());
    losses_[row] = {target.weight(id) * loss, target.weight(id)};
  }

  const OobPass& pass_;
  LeafFinder& finder_;
  bool classifies_;
  OobTally tally_;
  std::vector<WeightedLoss> losses_;
  std::vector<std::uint32_t> rows_;
  std::vector<double> answer_;
  std::vector<std::int32_t> classes_;
};

}  // namespace urwald::detail
