#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/detail/parallel.hpp"
#include "urwald/detail/span.hpp"
#include "urwald/inspect/feature_groups.hpp"
#include "urwald/inspect/flat_tree.hpp"
#include "urwald/inspect/random_access_table.hpp"
#include "urwald/model/tree.hpp"

namespace urwald::detail {

/// A row, and the one that lends it the permuted cells.
using RowPair = std::array<std::uint32_t, 2>;

/// A row that takes another way when a group is permuted.
struct Move {
  NodeId node;
  std::uint32_t place;  ///< Among the pairs of its batch.
  std::uint32_t group;
};

/// Finds where one tree sends rows when each group of features in turn comes from their lenders.
///
/// A row goes down once, with its lender beside it. The first split on a group where the two part
/// starts a move, and only moves walk on. The work thus follows the rows' paths, whatever the width
/// of the table, and a batch's rows are fetched from memory once for all groups.
class TreePermuter {
 public:
  TreePermuter(const RandomAccessTable& table, const FeatureGroups& groups, std::size_t features)
      : table_(table),
        groups_(groups),
        tree_(features),
        group_of_(features, no_group()),
        moved_(groups.members.size() + 1) {
    moved_.back() = ~std::uint64_t{0};
  }

  /// Calls `visit(first, leaves, moves)` for batches of the pairs, once for each layer of groups.
  /// `leaves` are those of the rows from `first` on with nothing permuted; moves end in their leaf.
  template <class Visit>
  void run(const Tree& tree, Span<const RowPair> pairs, const Worker& worker, const Visit& visit) {
    tree_.load(tree);
    for (const std::vector<std::uint32_t>& layer : groups_.layers) {
      assign(layer, true);
      for (std::size_t first = 0; first < pairs.size(); first += kBatch) {
        const Span<const RowPair> batch(pairs.data() + first,
                                        std::min(kBatch, pairs.size() - first));
        std::size_t moves = 0;
        worker.poll();
        for (const RowPair& pair : batch) {
          for (const std::uint32_t row : pair) table_.prefetch(row);
        }
        table_.visit([&](auto read, auto has_levels) {
          moves = start_moves<decltype(has_levels)::value>(read, batch, worker);
          finish_moves<decltype(has_levels)::value>(read, batch, moves, worker);
        });
        visit(first, Span<const NodeId>(leaves_.data(), batch.size()),
              Span<const Move>(finished_.data(), moves));
      }
      assign(layer, false);
    }
  }

 private:
  static constexpr std::size_t kBatch = 64;  // Rows that step together, to hide the latency.
  static constexpr std::size_t kSteps = 3;   // Between two removals of the finished walks.
  static constexpr std::size_t kStepsPerPoll = 64;

  std::uint32_t no_group() const { return static_cast<std::uint32_t>(groups_.members.size()); }

  void assign(const std::vector<std::uint32_t>& layer, bool active) {
    for (const std::uint32_t group : layer) {
      for (const std::uint32_t j : groups_.members[group])
        group_of_[j] = active ? group : no_group();
    }
  }

  /// Calls `visit(i)` for each bit that is set. The loops below first collect their choices as
  /// bits: a store whose address waits for a cell would hold up the loads of the other rows.
  template <class Visit>
  static void for_each_bit(std::uint64_t bits, const Visit& visit) {
    for (; bits != 0; bits &= bits - 1) visit(__builtin_ctzll(bits));
  }

  /// Hands the walks that have reached a leaf to `finish`, and returns how many remain.
  template <class Finish>
  std::size_t retire(Move* walks, std::size_t count, const Finish& finish) const {
    Move* kept = walks;
    for (std::size_t first = 0; first < count; first += kBatch) {
      const Move* some = walks + first;
      const std::size_t size = std::min(kBatch, count - first);
      std::uint64_t done = 0;
      for (std::size_t i = size; i-- > 0;) done = 2 * done + tree_.is_leaf(some[i].node);
      for_each_bit(done, [&](int i) { finish(some[i]); });
      for_each_bit(~done & ~std::uint64_t{0} >> (kBatch - size), [&](int i) { *kept++ = some[i]; });
    }
    return kept - walks;
  }

  /// Fills `leaves_` and `moves_`, and returns the number of moves.
  template <bool HasLevels, class Read>
  std::size_t start_moves(const Read read, Span<const RowPair> batch, const Worker& worker) {
    std::array<Move, kBatch> walks;
    std::array<Move, kBatch> forks;
    std::size_t walking = batch.size();
    for (std::uint32_t place = 0; place < walking; ++place) walks[place] = {0, place, 0};
    std::size_t count = 0;
    for (std::size_t step = 1; walking > 0; ++step) {
      std::uint64_t parted = 0;
      for (std::size_t i = walking; i-- > 0;) {
        const FlatTree::Node& node = tree_[walks[i].node];
        const std::uint32_t place = walks[i].place;
        const NodeId own = tree_.child<HasLevels>(node, read(batch[place][0], node.feature));
        const NodeId lent = tree_.child<HasLevels>(node, read(batch[place][1], node.feature));
        const std::uint32_t group = group_of_[node.feature];
        parted = 2 * parted + ((own != lent ? 1U : 0U) & ~moved_[group] >> place);
        forks[i] = {lent, place, group};
        walks[i].node = own;
      }
      if (moves_.size() < count + kBatch) moves_.resize(2 * count + kBatch);
      for_each_bit(parted, [&](int i) {
        moved_[forks[i].group] |= std::uint64_t{1} << forks[i].place;
        moves_[count++] = forks[i];
      });
      if (step % kStepsPerPoll == 0) worker.poll();
      if (step % kSteps != 0) continue;
      walking = retire(walks.data(), walking, [&](const Move& m) { leaves_[m.place] = m.node; });
    }
    for (std::size_t i = 0; i < count; ++i) moved_[moves_[i].group] = 0;
    return count;
  }

  /// Takes `moves_` to their leaves, and into `finished_`.
  template <bool HasLevels, class Read>
  void finish_moves(const Read read, Span<const RowPair> batch, std::size_t count,
                    const Worker& worker) {
    finished_.resize(moves_.size());
    Move* finished = finished_.data();
    for (std::size_t step = 1; count > 0; ++step) {
      for (Move& move : Span<Move>(moves_.data(), count)) {
        const FlatTree::Node& node = tree_[move.node];
        const std::uint32_t row = batch[move.place][group_of_[node.feature] == move.group];
        move.node = tree_.child<HasLevels>(node, read(row, node.feature));
      }
      if (step % kStepsPerPoll == 0) worker.poll();
      if (step % kSteps != 0) continue;
      count = retire(moves_.data(), count, [&](const Move& move) { *finished++ = move; });
    }
  }

  const RandomAccessTable& table_;
  const FeatureGroups& groups_;
  FlatTree tree_;
  std::vector<std::uint32_t> group_of_;  // By feature, in this layer.
  std::vector<std::uint64_t> moved_;     // By group, a bit for each place.
  std::array<NodeId, kBatch> leaves_{};
  std::vector<Move> moves_;
  std::vector<Move> finished_;
};

}  // namespace urwald::detail
