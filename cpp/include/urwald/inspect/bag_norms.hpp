#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/detail/parallel.hpp"
#include "urwald/detail/portion.hpp"
#include "urwald/inspect/bag_matrix.hpp"
#include "urwald/inspect/matrix_product.hpp"

namespace urwald::detail {

/// Computes tᵀ N W Nᵀ t, for the bag matrix N, its units' weights W, and columns t of whole numbers
/// with one for each tree. A few columns are multiplied by Nᵀ. For many it pays to form N W Nᵀ,
/// which is trees x trees. Sums of whole numbers are exact, so both ways give the same bits.
class BagNorms {
 public:
  /// `columns` is how many will be asked for in all.
  BagNorms(const BagMatrix& bags, std::size_t columns, const Execution& execution)
      : bags_(bags), trees_(bags.trees()), units_(bags.units().size()) {
    const auto n = static_cast<double>(units_);
    const auto m = static_cast<double>(columns);
    has_gram_ = trees_ <= kMostGramTrees && static_cast<double>(trees_) * (n / 2 + m) < n * m;
    if (has_gram_) form_gram(execution);
  }

  /// How many columns to give at a time, which bounds the memory.
  std::size_t most_columns() const {
    const std::size_t by_units = has_gram_ ? kMostTerms : kMostSums / units_;
    return std::max(std::min(kMostTerms / trees_, by_units), TiledMatrix::kTileColumns);
  }

  /// For the first `count` columns of `terms`.
  std::vector<double> of(const TiledMatrix& terms, std::size_t count,
                         const Execution& execution) const {
    const TiledMatrix sums =
        has_gram_ ? times_gram(terms, count, execution) : times_draws(terms, count, execution);
    std::vector<double> norms(count);
    parallel_for(count, unmeasured(execution), [&](std::size_t j, const Worker&) {
      Whole norm = 0;
      for (std::size_t tree = 0; has_gram_ && tree < trees_; ++tree) {
        norm += whole(sums[j][tree]) * whole(terms[tree][j]);
      }
      for (std::size_t i = 0; !has_gram_ && i < units_; ++i) {
        norm += whole(sums[j][i]) * whole(sums[j][i]) * whole(bags_.units()[i].weight);
      }
      norms[j] = static_cast<double>(norm) * bags_.weight_unit();
    });
    return norms;
  }

 private:
  using Whole = __int128_t;
  static constexpr std::size_t kMostGramTrees = std::size_t{1} << 14;
  static constexpr std::size_t kMostTerms = std::size_t{1} << 21;
  static constexpr std::size_t kMostSums = std::size_t{1} << 25;
  static constexpr std::size_t kMostDraws = std::size_t{1} << 27;
  static constexpr std::size_t kPanel = 128;  // The side of a product that stays in the cache.

  /// The way through 64 bits is one instruction.
  static Whole whole(double x) {
    return x > -0x1p63 && x < 0x1p63 ? Whole{static_cast<std::int64_t>(x)} : static_cast<Whole>(x);
  }

  /// Columns x units.
  TiledMatrix times_draws(const TiledMatrix& terms, std::size_t count,
                          const Execution& execution) const {
    constexpr std::size_t kColumns = 4 * kPanel;
    TiledMatrix sums(count, units_);
    std::vector<TiledMatrix> panels(thread_count(execution), TiledMatrix(kPanel, kPanel));
    const auto add_trees = [&](std::size_t first, std::size_t trees, const Execution& part) {
      const auto draws = bags_.draw(first, trees, bags_.units(), unmeasured(part));
      const std::size_t across = pieces(units_, kPanel);
      parallel_for(across * pieces(count, kColumns), part,
                   [&](std::size_t i, const Worker& worker) {
                     const std::size_t unit = i % across * kPanel;
                     const std::size_t column = i / across * kColumns;
                     const std::size_t units = std::min(kPanel, units_ - unit);
                     TiledMatrix& panel = panels[worker.index()];
                     for (std::size_t tree = 0; tree < trees; ++tree) {
                       std::copy_n(&draws[tree * units_ + unit], units, panel[tree]);
                     }
                     URWALD_DISPATCH(add_product)
                     (terms.from(first, column), panel.from(0, 0), sums.into(column, unit), trees,
                      std::min(kColumns, count - column), units);
                   });
    };
    for_each_portion(trees_, kPanel, execution, add_trees);
    return sums;
  }

  /// Columns x trees.
  TiledMatrix times_gram(const TiledMatrix& terms, std::size_t count,
                         const Execution& execution) const {
    TiledMatrix sums(count, trees_);
    parallel_for(pieces(count, kPanel), execution, [&](std::size_t i, const Worker& worker) {
      for (std::size_t first = 0; first < trees_; first += kPanel) {
        worker.poll();
        URWALD_DISPATCH(add_product)
        (terms.from(first, i * kPanel), gram_.from(first, 0), sums.into(i * kPanel, 0),
         std::min(kPanel, trees_ - first), std::min(kPanel, count - i * kPanel), trees_);
      }
    });
    return sums;
  }

  /// Bags are drawn again for each portion of the units, which bounds the memory.
  void form_gram(const Execution& execution) {
    gram_ = TiledMatrix(trees_, trees_);
    TiledMatrix plain(kPanel, trees_);
    TiledMatrix weighted(kPanel, trees_);
    const auto add_units = [&](std::size_t first, std::size_t count, const Execution& part) {
      const Span<const BagMatrix::Unit> units(bags_.units().data() + first, count);
      const auto draws = bags_.draw(0, trees_, units, unmeasured(part));
      for_each_portion(count, kPanel, part, [&](std::size_t at, std::size_t n, const Execution& e) {
        for (std::size_t tree = 0; tree < trees_; ++tree) {
          for (std::size_t i = 0; i < n; ++i) {
            plain[i][tree] = draws[tree * count + at + i];
            weighted[i][tree] = plain[i][tree] * units[at + i].weight;
          }
        }
        add_to_upper_triangle(plain, weighted, n, e);
      });
    };
    for_each_portion(units_, kMostDraws / trees_, execution, add_units);
    parallel_for(trees_, unmeasured(execution), [&](std::size_t tree, const Worker&) {
      for (std::size_t other = 0; other < tree; ++other) gram_[tree][other] = gram_[other][tree];
    });
  }

  void add_to_upper_triangle(const TiledMatrix& a, const TiledMatrix& b, std::size_t terms,
                             const Execution& execution) {
    constexpr std::size_t kRows = TiledMatrix::kTileColumns;
    parallel_for(pieces(trees_, kRows), execution, [&](std::size_t i, const Worker&) {
      const std::size_t at = i * kRows;
      URWALD_DISPATCH(add_product)
      (a.from(0, at), b.from(0, at), gram_.into(at, at), terms, std::min(kRows, trees_ - at),
       trees_ - at);
    });
  }

  const BagMatrix& bags_;
  std::size_t trees_;
  std::size_t units_;
  bool has_gram_ = false;
  TiledMatrix gram_;
};

}  // namespace urwald::detail
