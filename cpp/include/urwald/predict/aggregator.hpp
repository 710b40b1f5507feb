#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "urwald/predict/policy.hpp"
#include "urwald/predict/ties.hpp"
#include "urwald/predict/walk.hpp"

namespace urwald::detail {

/// How many rows of `numbers` doubles each make a block of 4 MiB.
inline std::size_t bounded_rows(std::size_t numbers) {
  return std::max<std::size_t>((std::size_t{1} << 19) / std::max<std::size_t>(numbers, 1), 1);
}

/// Adds every tree's answer to `out`, zeros for the rows from `origin` on, by row and tree.
template <class Walk>
void write_tree_answers(const Forest& forest, const Walk& walk, std::size_t origin, double* out) {
  const std::size_t row_size = forest.trees.size() * forest.width;
  walk([&](std::size_t tree, std::size_t first, std::size_t count, const Word* leaves) {
    double* to = out + (first - origin) * row_size + tree * forest.width;
    add_leaves(*forest.trees[tree], leaves, count, 1, to, row_size);
  });
}

/// Applies a forest's aggregation, or a user's policy, to ranges of rows. Threads may share one.
class Aggregator {
 public:
  /// Both must outlive it.
  Aggregator(const Forest& forest, const Policy& policy)
      : forest_(forest), policy_(policy), weights_(forest) {
    check_aggregation(forest.schema.task, forest.aggregation);
  }

  std::size_t most_rows() const {
    return bounded_rows(forest_.width * (keeps_answers() ? forest_.trees.size() : 1));
  }

  /// Writes the answers of the `count` rows from `first` on, which `walk` takes through the trees.
  template <class Walk>
  void answer(std::size_t first, std::size_t count, const Walk& walk, double* out) const {
    if (keeps_answers()) {
      SmallBuffer<double> buffer(count * forest_.trees.size() * forest_.width);
      const TreeAnswers block{buffer.data(), count, forest_.trees.size(), forest_.width};
      std::fill_n(buffer.data(), count * block.trees * block.width, 0.0);
      write_tree_answers(forest_, walk, first, buffer.data());
      policy_ ? policy_(block, out) : robust_means(block, out);
      return;
    }
    const std::size_t width = forest_.width;
    std::fill_n(out, count * width, 0.0);
    walk([&](std::size_t tree, std::size_t row, std::size_t rows, const Word* leaves) {
      add(tree, leaves, rows, out + (row - first) * width);
    });
    for (std::size_t i = 0; i < count * width; ++i) out[i] /= weights_.total();
  }

  /// Writes the class of each output, given a row's answer.
  void choose(const Table& table, std::size_t row, const double* scores, std::int32_t* out) const {
    if (policy_ && std::any_of(scores, scores + forest_.width, [](double s) { return s != s; })) {
      throw std::invalid_argument("the aggregation gave NaN for row " + std::to_string(row));
    }
    SmallBuffer<double> sums(forest_.tie_break == TieBreak::posterior ? forest_.width : 0);
    const auto posterior = [&]() -> const double* {
      if (!policy_ && forest_.aggregation == Aggregation::mean) return scores;
      std::fill_n(sums.data(), forest_.width, 0.0);
      walk_row(forest_, table, row, [&](std::size_t tree, auto, auto, const Word* leaf) {
        add_leaves(*forest_.trees[tree], leaf, 1, 1, sums.data(), forest_.width);
      });
      return sums.data();
    };
    choose_classes(forest_, table, row, scores, posterior, out);
  }

 private:
  bool keeps_answers() const { return policy_ || is_robust(forest_.aggregation); }

  void add(std::size_t index, const Word* leaves, std::size_t rows, double* sums) const {
    const Tree& tree = *forest_.trees[index];
    if (forest_.aggregation != Aggregation::vote) {
      add_leaves(tree, leaves, rows, weights_[index], sums, forest_.width);
      return;
    }
    for (std::size_t i = 0; i < rows; ++i) {
      add_vote(forest_.schema, tree.answers(), Packing::key(leaves[i]), sums + i * forest_.width);
    }
  }

  void robust_means(const TreeAnswers& block, double* out) const {
    SmallBuffer<double> buffer(block.trees);
    double* const begin = buffer.data();
    double* const end = begin + block.trees;
    const std::size_t cut = trimmed(forest_.aggregation, block.trees);
    for (std::size_t i = 0; i < block.rows * block.width; ++i) {
      for (std::size_t tree = 0; tree < block.trees; ++tree) {
        begin[tree] = block.at(i / block.width, tree, i % block.width);
      }
      if (std::any_of(begin, end, [](double value) { return std::isnan(value); })) {
        out[i] = std::nan("");
        continue;
      }
      std::nth_element(begin, begin + cut, end);
      if (cut > 0) std::nth_element(begin + cut, end - cut, end);
      std::sort(begin + cut, end - cut);
      out[i] = robust_mean(forest_.aggregation, begin, block.trees);
    }
  }

  const Forest& forest_;
  const Policy& policy_;
  TreeWeights weights_;
};

}  // namespace urwald::detail
