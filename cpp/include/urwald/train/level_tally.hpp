#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "urwald/train/bag_targets.hpp"
#include "urwald/train/bagging.hpp"
#include "urwald/train/level_codes.hpp"
#include "urwald/train/level_means.hpp"

namespace urwald::detail {

/// A bag's targets, summed by level in the categorical columns `first` .. `first + count - 1`.
class LevelTally {
 public:
  LevelTally(const LevelCodes& codes, std::size_t first, std::size_t count, const Bag& bag,
             const BagTargets& targets)
      : codes_(codes),
        targets_(targets),
        first_code_(codes.columns()[first].first),
        stride_(targets.width() + (targets.indicators() ? 0 : 1)) {
    const LevelCodes::Range last = codes.columns()[first + count - 1];
    sums_.resize((std::size_t{last.first} + last.levels + 1 - first_code_) * stride_);
    const auto add = [&bag, all = codes.of_row(0), first, count, sums = sums_.data(),
                      stride = stride_, first_place = first_code_ * stride_](
                         std::size_t row, std::size_t component, double value) {
      const double amount = bag.weight(row) * value;
      const std::size_t offset = component - first_place;
      for (const std::uint32_t code : Span(all.data() + row * all.size() + first, count)) {
        sums[code * stride + offset] += amount;
      }
    };
    targets.for_each_term(add);
    if (targets.indicators()) return;
    for (const std::uint32_t row : targets.rows()) add(row, targets.width(), 1);
  }

  /// Those that the bag has. They point into this tally.
  std::vector<LevelSum> levels(std::size_t column) const {
    const LevelCodes::Range range = codes_.columns()[column];
    const auto outputs = static_cast<double>(targets_.outputs());
    std::vector<LevelSum> levels;
    for (std::uint32_t level = 0; level < range.levels; ++level) {
      const double* sum = &sums_[place(range.first + level)];
      const double weight = targets_.indicators()
                                ? std::accumulate(sum, sum + targets_.width(), 0.0) / outputs
                                : sum[targets_.width()];
      if (weight > 0) levels.push_back({level, weight, sum});
    }
    return levels;
  }

 private:
  std::size_t place(std::uint32_t code) const { return (code - first_code_) * stride_; }

  const LevelCodes& codes_;
  const BagTargets& targets_;
  std::size_t first_code_;
  std::size_t stride_;  ///< The target's components, then the weight unless they add up to it.
  std::vector<double> sums_;
};

}  // namespace urwald::detail
