#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/detail/parallel.hpp"
#include "urwald/detail/require.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/train/bagging.hpp"

namespace urwald::detail {

/// For each training row, a bit for each tree that left it out. OobMasks has the same bits by
/// tree, which suits a pass over the trees; this layout suits comparing two rows.
class LeftOut {
 public:
  LeftOut(const Forest& forest, const Execution& execution)
      : words_((forest.trees.size() + 63) / 64), bits_(forest.sampling.rows * words_) {
    const Bagger bagger(forest.sampling);
    require(bagger.leaves_rows_out(),
            "there are no out-of-bag rows: fit with bootstrap=True, or with max_samples");
    parallel_for(words_, execution, [&](std::size_t word, const Worker& worker) {
      Bag bag;
      for (std::size_t bit = 0; bit < 64 && word * 64 + bit < forest.trees.size(); ++bit) {
        worker.poll();
        bagger.draw(forest.trees[word * 64 + bit]->seed(), bag);
        for (std::size_t row = 0; row < bag.draws.size(); ++row) {
          const bool out = bag.draws[row] == 0 && bagger.takes_part(row);
          bits_[row * words_ + word] |= std::uint64_t{out} << bit;
        }
      }
    });
  }

  bool operator()(std::size_t tree, std::size_t row) const {
    return ((bits_[row * words_ + tree / 64] >> (tree % 64)) & 1) != 0;
  }

  /// The number of trees that left out both.
  int both(std::size_t row, std::size_t other) const {
    int trees = 0;
    for (std::size_t word = 0; word < words_; ++word) {
      trees += __builtin_popcountll(bits_[row * words_ + word] & bits_[other * words_ + word]);
    }
    return trees;
  }

 private:
  std::size_t words_;
  std::vector<std::uint64_t> bits_;
};

}  // namespace urwald::detail
