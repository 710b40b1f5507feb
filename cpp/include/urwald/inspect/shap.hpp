#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "urwald/detail/lazy.hpp"
#include "urwald/detail/portion.hpp"
#include "urwald/inspect/shap_block.hpp"
#include "urwald/inspect/tree_sum.hpp"
#include "urwald/predict/interruptible.hpp"
#include "urwald/predict/leaf_finder.hpp"

namespace urwald {

struct ShapValues {
  std::vector<double> values;  ///< rows x features x Forest::width.
  std::vector<double> base;    ///< The answer when no feature is known; Forest::width numbers.
};

namespace detail {

/// Copies of the tours of a forest's trees, as many as fit. Threads may share it.
class KeptTours {
 public:
  KeptTours(std::size_t trees, std::size_t most_bytes) : tours_(trees), room_(most_bytes) {}

  const ShapTour* find(std::size_t tree) const { return tours_[tree].peek(); }

  bool has_all() const {
    return std::all_of(tours_.begin(), tours_.end(), [](const auto& tour) { return tour.peek(); });
  }

  void offer(std::size_t tree, const ShapTour& tour) const {
    const std::size_t bytes = tour.bytes();
    for (std::size_t room = room_; bytes <= room;) {
      if (!room_.compare_exchange_weak(room, room - bytes)) continue;
      tours_[tree].get([&] { return tour; });
      return;
    }
  }

 private:
  std::vector<Lazy<ShapTour>> tours_;
  mutable std::atomic<std::size_t> room_;
};

/// The rows in a block. A tour for one row takes about half as long as one for a vector of rows.
inline std::size_t shap_lanes(std::size_t rows, std::size_t threads) {
  constexpr std::size_t kStep = ShapBlock::kLaneStep;
  if (rows <= threads) return 1;
  return std::clamp(rows / (threads * kStep) * kStep, kStep, ShapBlock::kLanes);
}

/// Rewrites each block of `size` x `lanes` numbers as `lanes` x `size`.
inline void transpose_blocks(std::vector<double>& values, std::size_t size, std::size_t lanes,
                             const Execution& execution) {
  parallel_for(values.size() / (size * lanes), execution, [&](std::size_t block, const Worker&) {
    double* out = values.data() + block * size * lanes;
    const std::vector<double> in(out, out + size * lanes);
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t lane = 0; lane < lanes; ++lane) out[lane * size + i] = in[i * lanes + lane];
    }
  });
}

inline ShapValues shap_values(const Forest& forest, const Table& table, const KeptTours& kept,
                              const Execution& execution) {
  check_table(forest, table);
  const TreeSum sum(forest, "SHAP values");
  const std::size_t threads = thread_count(execution);
  const std::size_t lanes = shap_lanes(table.rows(), threads);
  const std::size_t blocks = pieces(table.rows(), lanes);
  const std::size_t row_size = table.columns() * forest.width;
  ShapValues result{zeros<double>(blocks * lanes * row_size, execution),
                    std::vector<double>(forest.width)};

  // Two probabilities add up to 1, so the values of one are those of the other with a minus.
  const bool classifies = forest.schema.task == Task::classification;
  const bool mirrored = classifies && forest.estimates_target && forest.width == 2 &&
                        forest.schema.outputs.size() == 1;

  // A few trees at a time are laid out, and each block takes them in order, so that the sums do
  // not depend on the threads.
  std::vector<ShapScratch> scratch(threads);
  std::vector<ShapTourMaker> makers(2 * threads, ShapTourMaker(table.columns(), forest.width));
  std::vector<const ShapTour*> tours(blocks <= threads && kept.has_all() ? forest.trees.size()
                                                                         : makers.size());
  const auto lay_out = [&](std::size_t tree, ShapTourMaker& maker) {
    const auto answer = [&](NodeId leaf, const auto& visit) {
      sum.for_each_value(tree, leaf, [&](std::uint32_t k, double value) {
        if (!mirrored || k == 1) visit(k, sum.weight(tree) * value);
      });
    };
    maker.load(*forest.trees[tree], answer, !classifies);
    // With several blocks for each thread, laying out is too small a part to be worth the memory.
    if (blocks <= 2 * threads) kept.offer(tree, maker);
    return &maker;
  };
  const auto add_trees = [&](std::size_t first, std::size_t count, const Execution& part) {
    for (std::size_t i = 0; i < count; ++i) tours[i] = kept.find(first + i);
    if (std::count(tours.data(), tours.data() + count, nullptr) > 0) {
      parallel_for(count, unmeasured(part), [&](std::size_t i, const Worker&) {
        if (tours[i] == nullptr) tours[i] = lay_out(first + i, makers[i]);
      });
    }
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t k = 0; k < forest.width; ++k) result.base[k] += tours[i]->components[k].mean;
    }
    parallel_for(blocks, part, [&](std::size_t block, const Worker& worker) {
      for (std::size_t i = 0; i < count; ++i) {
        scratch[worker.index()].add(forest, *forest.trees[first + i], *tours[i], table,
                                    block * lanes, lanes,
                                    result.values.data() + block * lanes * row_size, worker);
      }
    });
  };
  for_each_portion(forest.trees.size(), tours.size(), execution, add_trees);

  transpose_blocks(result.values, row_size, lanes, execution);
  result.values.resize(table.rows() * row_size);
  if (!mirrored) return result;
  result.base[0] = 1 - result.base[1];
  for (std::size_t i = 0; i < result.values.size(); i += 2)
    result.values[i] -= result.values[i + 1];
  return result;
}

}  // namespace detail

/// Exact path-dependent SHAP values of predict or predict_proba: a row's values and the base add up
/// to its answer. An unknown feature sends a row both ways, in proportion to the training weight.
inline ShapValues shap_values(const Forest& forest, const Table& table,
                              const Execution& execution = {}) {
  return detail::shap_values(forest, table, detail::KeptTours(forest.trees.size(), 0), execution);
}

/// Gives what shap_values() gives, and sooner for a few rows at a time: it keeps the trees as they
/// were laid out for an earlier call, in at most `most_bytes`. Threads may share one.
class ShapExplainer {
 public:
  explicit ShapExplainer(Forest forest, std::size_t most_bytes = std::size_t{1} << 28)
      : forest_(std::move(forest)), kept_(forest_.trees.size(), most_bytes) {}

  const Forest& forest() const { return forest_; }

  ShapValues values(const Table& table, const Execution& execution = {}) const {
    return detail::shap_values(forest_, table, kept_, execution);
  }

 private:
  Forest forest_;
  detail::KeptTours kept_;
};

}  // namespace urwald
