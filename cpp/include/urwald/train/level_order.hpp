#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <tuple>
#include <vector>

#include "urwald/data/dataset.hpp"
#include "urwald/detail/parallel.hpp"
#include "urwald/detail/random.hpp"
#include "urwald/model/tree.hpp"
#include "urwald/predict/leaf_finder.hpp"
#include "urwald/train/bag_targets.hpp"
#include "urwald/train/bagging.hpp"
#include "urwald/train/level_codes.hpp"
#include "urwald/train/level_means.hpp"
#include "urwald/train/level_pooling.hpp"
#include "urwald/train/level_tally.hpp"
#include "urwald/train/options.hpp"

namespace urwald::detail {

/// Grows a tree on a bag under these orders, without the `barred` features, and with leaves of at
/// least this share of the bag's weight.
using GrowPilot = std::function<Tree(const std::vector<LevelOrder>& orders,
                                     const std::vector<std::uint32_t>& barred, double leaf_share)>;

/// Orders the levels of categorical features for each tree. Threads may share one.
class LevelOrderer {
 public:
  LevelOrderer(const Dataset& data, const Options& options, const Execution& execution = {})
      : data_(data),
        codes_(data, execution),
        by_target_(options.splitter == Splitter::best),
        bootstrap_(options.bootstrap),
        bagged_(options.bootstrap || options.sample_count || options.sample_share) {}

  /// One order for each categorical feature, from the rows in the bag alone. Positions are below
  /// the number of levels, and only levels without a row in the bag are unseen.
  ///
  /// Columns whose order is_noisy() are ordered again, by what a pilot tree on the other columns
  /// leaves unexplained. That has less noise, and no effect that those columns carry.
  std::vector<LevelOrder> orders(const Bag& bag, std::uint64_t tree_seed,
                                 const GrowPilot& grow_pilot) const {
    if (codes_.columns().empty()) return {};
    Random for_targets(derive_seed(tree_seed, kStream));
    Draws draws{Random(for_targets.next()), for_targets};
    const BagTargets targets(data_, bag, codes_.size(), draws.for_targets);
    const LevelTally tally(codes_, 0, codes_.columns().size(), bag, targets);
    std::vector<LevelOrder> result(codes_.columns().size());
    std::vector<std::size_t> noisy;
    std::vector<std::uint32_t> barred;
    for (std::size_t column = 0; column < result.size(); ++column) {
      if (!place(column, tally, bag, targets, draws, result[column])) continue;
      noisy.push_back(column);
      barred.push_back(result[column].feature);
    }
    if (noisy.empty()) return result;

    const double all_draws = std::accumulate(bag.draws.begin(), bag.draws.end(), 0.0);
    const Tree pilot = grow_pilot(result, barred, kPilotLeafDraws / all_draws);
    const BagTargets residuals = targets.residuals(bag, number_leaves(pilot, targets.rows()));
    for (const std::size_t column : noisy) {
      place(column, {codes_, column, 1, bag, residuals}, bag, residuals, draws, result[column]);
    }
    return result;
  }

 private:
  static constexpr std::uint64_t kStream = 0x4C4556;  // Apart from the tree's other random numbers.
  /// Smaller leaves would fit the levels' own effects, and larger ones miss the other columns'.
  static constexpr double kPilotLeafDraws = 16;

  struct Draws {
    Random for_places;
    Random for_targets;
  };

  /// By row of the dataset, for the ascending `rows`, a number for its leaf; they count from 0.
  std::vector<std::uint32_t> number_leaves(const Tree& tree,
                                           const std::vector<std::uint32_t>& rows) const {
    const Table& table = data_.table;
    std::vector<std::uint32_t> leaves(table.rows());
    LeafFinder finder(data_.schema, table);
    for (std::size_t first = 0; first < table.rows(); first += block_rows(table)) {
      finder.load(first, std::min(block_rows(table), table.rows() - first));
      finder.find(tree, &leaves[first]);
    }
    std::vector<std::uint32_t> numbers(tree.size());  // Plus 1.
    std::vector<std::uint32_t> result(table.rows());
    std::uint32_t count = 0;
    for (const std::uint32_t row : rows) {
      std::uint32_t& number = numbers[leaves[row]];
      if (number == 0) number = ++count;
      result[row] = number - 1;
    }
    return result;
  }

  /// Fills the order of one column, and returns whether it is_noisy().
  bool place(std::size_t column, const LevelTally& tally, const Bag& bag, const BagTargets& targets,
             Draws& draws, LevelOrder& order) const {
    std::vector<LevelSum> levels = tally.levels(column);
    order.feature = codes_.columns()[column].feature;
    order.positions.assign(codes_.columns()[column].levels, LevelOrder::kUnseen);
    if (!by_target_) {
      place_at_random(levels, 0, draws.for_places, order);
      return false;
    }
    LevelPool pool;
    if (levels.size() > kFewLevels) {
      const bool repeats = !bootstrap_ && bag.weights.empty();
      pool = take_unreliable(levels, {codes_, column, bag, targets, repeats}, targets,
                             Random(draws.for_targets.next()));
    }
    place_by_target(levels, pool, targets, draws.for_places, order);
    return pool.needs_pilot;
  }

  /// Gives `levels` the positions from `first` on, and returns the next one.
  static std::int32_t place_at_random(Span<LevelSum> levels, std::int32_t first, Random& random,
                                      LevelOrder& order) {
    shuffle_all(levels, random);
    for (const LevelSum& level : levels) order.positions[level.level] = first++;
    return first;
  }

  /// The pool's sizeable levels stay apart, in an order that owes nothing to the target, and the
  /// rest share a position. A tree that has all the rows must be able to fit them, so keeps all
  /// apart.
  std::int32_t place_pool(LevelPool& pool, std::int32_t first, Random& random,
                          LevelOrder& order) const {
    const std::size_t apart = bagged_ ? pool.sizeable : pool.levels.size();
    const std::int32_t shared = place_at_random({pool.levels.data(), apart}, first, random, order);
    for (std::size_t i = apart; i < pool.levels.size(); ++i) {
      order.positions[pool.levels[i].level] = shared;
    }
    return shared + (apart < pool.levels.size() ? 1 : 0);
  }

  /// The pool is placed like one level.
  void place_by_target(std::vector<LevelSum>& levels, LevelPool& pool, const BagTargets& targets,
                       Random& random, LevelOrder& order) const {
    const std::size_t width = targets.width();
    const std::size_t pool_index = levels.size();
    std::vector<double> pool_sum(width);
    if (!pool.levels.empty()) levels.push_back(add_levels(pool.levels, pool_sum));

    const bool scalar = width <= (targets.classification() ? 2 : 1);
    std::vector<double> scores;
    if (scalar) {
      for (const LevelSum& level : levels) scores.push_back(level.sum[width - 1] / level.weight);
    } else {
      if (pool.direction.empty()) pool.direction = principal_direction(levels, width, random);
      scores = scores_along(pool.direction, levels);
    }
    const bool enumerate = !scalar && !bagged_ && levels.size() <= kMostLevelsToEnumerate;
    const std::uint32_t subset = enumerate ? best_subset(levels, width) : 0;
    std::vector<std::tuple<bool, double, std::size_t>> ranking;
    for (std::size_t i = 0; i < levels.size(); ++i) {
      ranking.emplace_back(enumerate && (subset >> i & 1) != 0, scores[i], i);
    }
    std::sort(ranking.begin(), ranking.end());

    std::int32_t next = 0;
    for (const auto& [side, score, i] : ranking) {
      if (i != pool_index) {
        order.positions[levels[i].level] = next++;
      } else {
        next = place_pool(pool, next, random, order);
      }
    }
  }

  const Dataset& data_;
  LevelCodes codes_;
  bool by_target_;
  bool bootstrap_;
  bool bagged_;
};

}  // namespace urwald::detail
