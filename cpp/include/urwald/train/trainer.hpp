#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "urwald/data/dataset.hpp"
#include "urwald/detail/portion.hpp"
#include "urwald/execution.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/train/options.hpp"

// The engine is slow to compile. A program that trains from several source files can define
// URWALD_SEPARATE_ENGINE everywhere and include urwald/train/engine.hpp in exactly one of them.
#ifdef URWALD_SEPARATE_ENGINE
#define URWALD_ENGINE_LINKAGE
#else
#define URWALD_ENGINE_LINKAGE inline
#endif

namespace urwald {

/// Grows the trees of one forest, in any pieces: tree i depends on the data, the options and i.
class Trainer {
 public:
  Trainer() = default;
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;
  virtual ~Trainer() = default;

  /// The forest without any tree.
  virtual const Forest& blank() const = 0;

  /// Trees `first` .. `first + count - 1`. Several threads may call this at once.
  virtual std::vector<std::shared_ptr<const Tree>> grow(std::size_t first, std::size_t count,
                                                        const Execution& execution) const = 0;

  /// One tree before pruning, with an answer in every node, and the gains of its splits by node.
  virtual std::pair<TreeDraft, std::vector<double>> draft(std::size_t index,
                                                          const Execution& execution) const = 0;

  /// Grows a few trees of its own on halves of the rows. Measures nothing unless trees are bagged.
  virtual VarianceRatio variance_ratio(const Execution& execution) const = 0;

  /// Appends what grow() gives. Of the pieces that make up a forest, just one measures the variance
  /// ratio.
  void add_trees(Forest& forest, std::size_t first, std::size_t count,
                 const Execution& execution) const {
    constexpr std::size_t kLeast = VarianceRatio::kLeastTrees;
    if (first < kLeast && first + count >= kLeast && forest.sampling.rows > 0) {
      forest.variance_ratio = variance_ratio(detail::at_step(execution, 0, count));
    }
    const auto trees = grow(first, count, execution);
    forest.trees.insert(forest.trees.end(), trees.begin(), trees.end());
  }
};

/// Checks the input and ranks the table. What `data` views must outlive the trainer.
URWALD_ENGINE_LINKAGE std::unique_ptr<Trainer> make_trainer(const Dataset& data,
                                                            const Options& options,
                                                            const Execution& execution = {});

inline Forest fit(const Dataset& data, const Options& options = {},
                  const Execution& execution = {}) {
  const std::unique_ptr<Trainer> trainer = make_trainer(data, options, execution);
  Forest forest = trainer->blank();
  trainer->add_trees(forest, 0, options.trees, execution);
  return forest;
}

}  // namespace urwald

#ifndef URWALD_SEPARATE_ENGINE
#include "urwald/train/engine.hpp"
#endif
