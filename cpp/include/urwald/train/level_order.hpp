#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <tuple>
#include <vector>

#include "urwald/data/dataset.hpp"
#include "urwald/detail/parallel.hpp"
#include "urwald/detail/random.hpp"
#include "urwald/model/tree_draft.hpp"
#include "urwald/train/bag_targets.hpp"
#include "urwald/train/bagging.hpp"
#include "urwald/train/level_association.hpp"
#include "urwald/train/level_codes.hpp"
#include "urwald/train/level_means.hpp"
#include "urwald/train/level_pooling.hpp"
#include "urwald/train/options.hpp"

namespace urwald::detail {

/// Orders the levels of categorical features for each tree. Threads may share one.
class LevelOrderer {
 public:
  LevelOrderer(const Dataset& data, const Options& options, const Execution& execution = {})
      : data_(data),
        codes_(data, execution),
        by_target_(options.splitter == Splitter::best),
        bootstrap_(options.bootstrap),
        bagged_(options.bootstrap || options.sample_count || options.sample_share),
        alone_(codes_.columns().size()) {
    // Without a bootstrap a weight is a repeated row, whose copies would pass for an association.
    if (!by_target_ || !bootstrap_) return;
    std::vector<std::size_t> columns;
    for (std::size_t column = 0; column < alone_.size(); ++column) {
      if (codes_.columns()[column].levels > kFewLevels) columns.push_back(column);
    }
    parallel_for(columns.size(), execution, [&](std::size_t i, const Worker& worker) {
      alone_[columns[i]] = stands_alone(data_, codes_, columns[i], worker) ? 1 : 0;
    });
  }

  /// One order for each categorical feature, from the rows in the bag alone. Positions are below
  /// the number of levels, and only levels without a row in the bag are unseen.
  std::vector<LevelOrder> orders(const Bag& bag, std::uint64_t tree_seed) const {
    if (codes_.columns().empty()) return {};
    Random for_targets(derive_seed(tree_seed, kStream));
    Random random(for_targets.next());
    const BagTargets targets(data_, bag, codes_.size(), for_targets);
    const std::vector<double> sums = tally(bag, targets);

    std::vector<LevelOrder> result;
    for (std::size_t column = 0; column < codes_.columns().size(); ++column) {
      const LevelCodes::Range range = codes_.columns()[column];
      std::vector<LevelSum> levels = levels_in_bag(range, sums, targets);
      LevelOrder& order = result.emplace_back();
      order.feature = range.feature;
      order.positions.assign(range.levels, LevelOrder::kUnseen);
      if (by_target_) {
        LevelPool pool;
        if (levels.size() > kFewLevels) {
          const bool repeats = !bootstrap_ && bag.weights.empty();
          pool = take_unreliable(levels, {codes_, column, bag, targets, repeats}, targets,
                                 alone_[column] != 0, Random(for_targets.next()));
        }
        place_by_target(levels, pool, targets, random, order);
      } else {
        place_at_random(levels, 0, random, order);
      }
    }
    return result;
  }

 private:
  static constexpr std::uint64_t kStream = 0x4C4556;  // Apart from the tree's other random numbers.

  /// A code's tally has the components of the target, and in regression then the weight.
  static std::size_t stride(const BagTargets& targets) {
    return targets.width() + (targets.classification() ? 0 : 1);
  }

  std::vector<double> tally(const Bag& bag, const BagTargets& targets) const {
    const std::size_t step = stride(targets);
    std::vector<double> sums(codes_.size() * step);
    for (const std::uint32_t row : targets.rows()) {
      const double weight = bag.weight(row);
      const auto add = [&, codes = codes_.of_row(row)](std::size_t component, double value) {
        double* of_component = sums.data() + component;
        for (const std::uint32_t code : codes) of_component[code * step] += weight * value;
      };
      targets.for_each_term(row, add);
      if (!targets.classification()) add(targets.width(), 1);
    }
    return sums;
  }

  std::vector<LevelSum> levels_in_bag(const LevelCodes::Range& range,
                                      const std::vector<double>& sums,
                                      const BagTargets& targets) const {
    const auto outputs = static_cast<double>(data_.schema.outputs.size());
    std::vector<LevelSum> levels;
    for (std::uint32_t level = 0; level < range.levels; ++level) {
      const double* sum = &sums[(range.first + level) * stride(targets)];
      const double weight = targets.classification()
                                ? std::accumulate(sum, sum + targets.width(), 0.0) / outputs
                                : sum[targets.width()];
      if (weight > 0) levels.push_back({level, weight, sum});
    }
    return levels;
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
  std::vector<std::uint8_t> alone_;  ///< By categorical column; bytes, since threads write them.
};

}  // namespace urwald::detail
