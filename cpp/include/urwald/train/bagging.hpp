#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/detail/random.hpp"
#include "urwald/detail/require.hpp"
#include "urwald/limits.hpp"
#include "urwald/model/sampling_plan.hpp"
#include "urwald/train/lottery.hpp"
#include "urwald/train/plan_sampling.hpp"
#include "urwald/train/row_weights.hpp"

namespace urwald {

/// The rows that one tree learns from.
struct Bag {
  /// By row of the dataset; 0 is out of the bag. Without a bootstrap, a row whose weight is a whole
  /// number counts as drawn that often: see Bagger::times_drawn.
  std::vector<std::uint32_t> draws;
  std::vector<double> weights;  ///< By row; empty if each row's weight is its draws.

  double weight(std::size_t row) const { return weights.empty() ? draws[row] : weights[row]; }
};

/// Draws bags by a plan, which must have passed check_plan and outlive it. Threads may share one.
class Bagger {
 public:
  explicit Bagger(const SamplingPlan& plan) : plan_(known(plan)), lottery_(plan) {
    double units = 0;
    for (const detail::Urn& urn : lottery_.urns) {
      units += urn.size;
      draws_ += urn.draws;
    }
    draws_ = std::max(1.0, std::floor(draws_ + 0.5 + kSlack));
    leaves_rows_out_ = plan.bootstrap || draws_ < units;
    if (!plan.bootstrap && !lottery_.balance_each_bag) {
      multiples_ = detail::whole_multiples(lottery_.factors);
      if (!multiples_.empty()) lottery_.factors = {};
    }
    // A large group that is drawn often could take the sum of the draws past 31 bits.
    constexpr double kNeverReached = 32;
    const double most =
        static_cast<double>(plan.rows) * kNeverReached * std::max(1.0, draws_ / units);
    const bool may_overflow =
        plan.bootstrap && !plan.groups.empty() && most > static_cast<double>(kMaxRows);
    whole_weights_ = lottery_.factors.empty() && !lottery_.balance_each_bag && !may_overflow;
  }

  /// Whether a row has any weight; one that has none is as good as absent.
  bool takes_part(std::size_t row) const { return plan_.takes_part(row); }

  /// Whether Bag::weights is empty in every bag. The draws then sum to less than 2^31.
  bool whole_weights() const { return whole_weights_; }

  /// False if every bag holds every row that takes part, so that nothing is out of the bag.
  bool leaves_rows_out() const { return leaves_rows_out_; }

  /// How often chance picked a row, whatever its weight.
  std::uint32_t times_drawn(const Bag& bag, std::size_t row) const {
    return plan_.bootstrap ? bag.draws[row] : std::min(bag.draws[row], 1U);
  }

  /// Refills `bag` with the bag of the tree that has this seed. It is never empty.
  void draw(std::uint64_t tree_seed, Bag& bag) const {
    bag.draws.assign(plan_.rows, 0);
    draw_units(detail::derive_seed(tree_seed, 0), bag.draws.data());
    for (std::size_t row = 0; row < lottery_.leaders.size(); ++row) {
      bag.draws[row] = bag.draws[lottery_.leaders[row]];
    }
    for (std::size_t row = 0; row < multiples_.size(); ++row) bag.draws[row] *= multiples_[row];

    bag.weights.clear();
    if (whole_weights_) return;
    bag.weights.assign(bag.draws.begin(), bag.draws.end());
    for (std::size_t row = 0; row < lottery_.factors.size(); ++row) {
      bag.weights[row] *= lottery_.factors[row];
    }
    if (lottery_.balance_each_bag) balance(bag.weights);
  }

 private:
  /// Keeps a sum that should be whole, or a half, from being rounded either way by its last bits.
  static constexpr double kSlack = 1e-4;

  static const SamplingPlan& known(const SamplingPlan& plan) {
    detail::require(plan.rows > 0, "this forest does not know which rows its trees drew");
    return plan;
  }

  /// Urns whose draws are not whole take turns at rounding up, so that the total is exact and a
  /// rare class is still drawn by some trees.
  void draw_units(std::uint64_t seed, std::uint32_t* by_row) const {
    detail::Random random(seed);
    double due = kSlack + (1 - 2 * kSlack) * random.uniform();
    double done = 0;
    for (const detail::Urn& urn : lottery_.urns) {
      due += urn.draws;
      const double upto =
          &urn == &lottery_.urns.back() ? draws_ : std::min(std::floor(due), draws_);
      const auto count = static_cast<std::uint32_t>(upto - done);
      done = upto;
      if (plan_.bootstrap) {
        urn.draw_with_replacement(count, detail::Random(random.next()), by_row);
      } else {
        urn.draw_without_replacement(count, detail::Random(random.next()), by_row);
      }
    }
  }

  /// Gives each class in the bag the same weight, and keeps the total.
  void balance(std::vector<double>& weights) const {
    std::vector<double> scales(lottery_.classes);
    for (std::size_t row = 0; row < plan_.rows; ++row) scales[plan_.labels[row]] += weights[row];
    double total = 0;
    double present = 0;
    for (const double weight : scales) {
      total += weight;
      present += weight > 0 ? 1 : 0;
    }
    for (double& scale : scales) scale = scale > 0 ? total / present / scale : 0;
    for (std::size_t row = 0; row < plan_.rows; ++row) weights[row] *= scales[plan_.labels[row]];
  }

  const SamplingPlan& plan_;
  detail::Lottery lottery_;
  std::vector<std::uint32_t> multiples_;  // By row, in place of factors that are whole numbers.
  double draws_ = 0;                      // Of units, for one tree.
  bool leaves_rows_out_ = true;
  bool whole_weights_ = true;
};

}  // namespace urwald
