#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/inspect/closest_mates.hpp"
#include "urwald/inspect/left_out.hpp"

namespace urwald::detail {

/// One thread's search for the k rows of the greatest out-of-bag proximity. It reads ever longer
/// runs of the training rows, and stops once k have a proximity of 1, which no later row can beat.
/// Few trees judge a pair, so among large leaves that is soon.
class ClosestOutOfBag {
 public:
  /// The index lists the rows that each tree left out.
  ClosestOutOfBag(const LeafIndex& index, const LeftOut& left_out, std::size_t rows, std::size_t k)
      : index_(index), left_out_(left_out), rows_(rows), k_(k), tally_(rows) {}

  /// The closest first.
  Span<Entry> find(std::size_t row, const Mates<std::uint32_t>& mates) {
    constexpr std::size_t kFirstMates = 4096;
    best_.clear();
    run_ = mates;
    for (auto& leaf : run_.leaves) leaf.size = 0;
    for (std::size_t end = rows_ * kFirstMates / (mates.total + 1) + 1;; end *= 2) {
      advance(mates, end);
      const double least = best_.size() == k_ ? best_.back().amount : 0;
      for (const auto [other, shared] : add_up(run_, index_, false, Tally::Order::any, tally_)) {
        const double proximity = shared / left_out_.both(row, other);
        if (proximity > least) best_.push_back({other, proximity});
      }
      best_.resize(closest(best_, k_).size());
      if (end >= rows_ || (best_.size() == k_ && best_.back().amount == 1)) return best_;
    }
  }

 private:
  /// Makes the run the mates that follow it and are below the row `end`.
  void advance(const Mates<std::uint32_t>& mates, std::size_t end) {
    run_.total = 0;
    for (std::size_t tree = 0; tree < run_.leaves.size(); ++tree) {
      auto& leaf = run_.leaves[tree];
      const std::uint32_t* last = mates.leaves[tree].end();
      leaf.items += leaf.size;
      leaf.start += leaf.size;
      if (end < rows_) last = std::lower_bound(leaf.items, last, end);
      leaf.size = static_cast<std::uint32_t>(last - leaf.items);
      run_.total += leaf.size;
    }
  }

  const LeafIndex& index_;
  const LeftOut& left_out_;
  std::size_t rows_;
  std::size_t k_;
  Tally tally_;
  Mates<std::uint32_t> run_;
  std::vector<Entry> best_;
};

}  // namespace urwald::detail
