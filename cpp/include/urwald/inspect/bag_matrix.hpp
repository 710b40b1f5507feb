#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "urwald/detail/parallel.hpp"
#include "urwald/detail/require.hpp"
#include "urwald/inspect/matrix_product.hpp"
#include "urwald/inspect/portion.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/train/bagging.hpp"
#include "urwald/train/lottery.hpp"

namespace urwald::detail {

/// The matrix N, trees x units, of how often each tree drew each unit (a row, or a group), less the
/// unit's mean. With more units than trees it is kept as N Nᵀ, so it never exceeds trees x trees.
class BagMatrix {
 public:
  static constexpr std::size_t kMostEntries = std::size_t{1} << 28;

  BagMatrix(const Forest& forest, const Execution& execution)
      : trees_(forest.trees.size()), squares_(trees_) {
    const Bagger bagger(forest.sampling);
    const std::vector<Unit> units = list_units(forest.sampling);
    is_gram_ = units.size() > trees_;
    columns_ = std::min(units.size(), trees_);
    require(trees_ * columns_ <= kMostEntries,
            "standard errors take trees x min(trees, rows) = ", trees_ * columns_,
            " numbers, and the limit is ", kMostEntries);
    matrix_ = TiledMatrix(trees_, columns_);

    // Bags are drawn again for each portion of the units, which bounds the memory.
    const std::size_t portion = std::max<std::size_t>(kMostDraws / trees_ / kPanel, 1) * kPanel;
    const auto add_units = [&](std::size_t first, std::size_t count, const Execution& part) {
      const Span<const Unit> some(units.data() + first, count);
      const std::vector<Draws> draws = draw(forest, bagger, some, unmeasured(part));
      for_each_portion(count, kPanel, part, [&](std::size_t at, std::size_t n, const Execution& e) {
        const TiledMatrix panel = centre(draws, some, at, n);
        if (is_gram_) return add_to_gram(panel, n, e);
        for (std::size_t tree = 0; tree < trees_; ++tree) {
          for (std::size_t i = 0; i < n; ++i) matrix_[tree][first + at + i] = panel[i][tree];
        }
      });
    };
    for_each_portion(units.size(), portion, execution, add_units);
    for (std::size_t tree = 0; is_gram_ && tree < trees_; ++tree) {
      for (std::size_t other = 0; other < tree; ++other)
        matrix_[tree][other] = matrix_[other][tree];
    }
  }

  /// |Nᵀ t|² for each of the first `count` columns t of a matrix with a row for each tree.
  std::vector<double> squared_norms(const TiledMatrix& answers, std::size_t count,
                                    const Worker& worker) const {
    TiledMatrix product(count, columns_);
    for (std::size_t first = 0; first < trees_; first += kTerms) {
      worker.poll();
      URWALD_DISPATCH(add_product)
      (answers.from(first, 0), matrix_.from(first, 0), product.into(0, 0),
       std::min(kTerms, trees_ - first), count, columns_);
    }
    std::vector<double> norms(count);
    for (std::size_t j = 0; j < columns_; ++j) {
      for (std::size_t i = 0; i < count; ++i) {
        norms[i] += product[i][j] * (is_gram_ ? answers[j][i] : product[i][j]);
      }
    }
    return norms;
  }

  /// The sum of squares of a tree's row of N.
  double squares(std::size_t tree) const { return squares_[tree]; }

  /// The variance of the product of two trees' rows of N.
  double product_variance() const { return product_variance_; }

  /// No forest's sampling variance exceeds its trees' variance by more than this factor.
  double most_variance_ratio() const { return most_variance_ratio_; }

 private:
  using Draws = std::uint16_t;
  static constexpr std::size_t kMostDraws = std::size_t{1} << 27;
  static constexpr std::size_t kPanel = 256;  // Units at a time.
  static constexpr std::size_t kTerms = 128;  // Of a product at a time, to stay in the cache.

  struct Unit {
    std::uint32_t row;
    double scale;  // Mean over variance of its draws: 1 with replacement, 1 / (1 - p) without.
  };

  static std::vector<Unit> list_units(const SamplingPlan& plan) {
    std::vector<Unit> units;
    for (const Urn& urn : Lottery(plan).urns) {
      require(plan.bootstrap || urn.draws < urn.size,
              "standard errors come from the differences between the trees' samples, but every "
              "tree has every row (of some class): use bootstrap=True, or a smaller max_samples");
      const double scale = plan.bootstrap ? 1 : urn.size / (urn.size - urn.draws);
      for (std::uint32_t i = 0; i < urn.size; ++i) units.push_back({urn.row(i), scale});
    }
    return units;
  }

  /// Trees x units.
  std::vector<Draws> draw(const Forest& forest, const Bagger& bagger, Span<const Unit> units,
                          const Execution& execution) const {
    std::vector<Draws> draws(trees_ * units.size());
    std::vector<Bag> bags(thread_count(execution));
    parallel_for(trees_, execution, [&](std::size_t tree, const Worker& worker) {
      Bag& bag = bags[worker.index()];
      bagger.draw(forest.trees[tree]->seed(), bag);
      std::uint32_t most = 0;
      for (std::size_t i = 0; i < units.size(); ++i) {
        const std::uint32_t times = bagger.times_drawn(bag, units[i].row);
        draws[tree * units.size() + i] = static_cast<Draws>(times);
        most = std::max(most, times);
      }
      require(most <= std::numeric_limits<Draws>::max(),
              "max_samples is too large for standard errors: a row was drawn ", most, " times");
    });
    return draws;
  }

  /// The rows `first` .. `first + count - 1` of Nᵀ, which are also added to the totals.
  TiledMatrix centre(const std::vector<Draws>& draws, Span<const Unit> units, std::size_t first,
                     std::size_t count) {
    const auto trees = static_cast<double>(trees_);
    std::vector<double> means(count);
    for (std::size_t tree = 0; tree < trees_; ++tree) {
      for (std::size_t i = 0; i < count; ++i) means[i] += draws[tree * units.size() + first + i];
    }
    TiledMatrix panel(count, trees_);
    for (std::size_t i = 0; i < count; ++i) {
      const double mean = means[i] / trees;
      const double scale = units[first + i].scale;
      double variance = 0;
      for (std::size_t tree = 0; tree < trees_; ++tree) {
        const double entry = (draws[tree * units.size() + first + i] - mean) * scale;
        panel[i][tree] = entry;
        squares_[tree] += entry * entry;
        variance += entry * entry;
      }
      product_variance_ += variance * variance / ((trees - 1) * (trees - 1));
      most_variance_ratio_ = std::max(most_variance_ratio_, mean * scale);
    }
    return panel;
  }

  /// Fills the upper triangle.
  void add_to_gram(const TiledMatrix& panel, std::size_t count, const Execution& execution) {
    parallel_for(TiledMatrix::tiles(trees_), execution, [&](std::size_t tile, const Worker&) {
      const std::size_t at = tile * TiledMatrix::kTile;
      URWALD_DISPATCH(add_product)
      (panel.from(0, at), panel.from(0, at), matrix_.into(at, at), count, TiledMatrix::kTile,
       trees_ - at);
    });
  }

  std::size_t trees_;
  std::size_t columns_ = 0;
  bool is_gram_ = false;
  TiledMatrix matrix_;
  std::vector<double> squares_;
  double product_variance_ = 0;
  double most_variance_ratio_ = 0;
};

}  // namespace urwald::detail
