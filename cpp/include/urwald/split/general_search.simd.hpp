// clang-format off
#include "urwald/split/general_classes.simd.hpp"
#include "urwald/split/general_node.simd.hpp"
#include "urwald/split/general_leaf.simd.hpp"
#include "urwald/split/general_block.simd.hpp"
#include "urwald/split/general_compare.simd.hpp"
#include "urwald/split/general_histogram.simd.hpp"
#include "urwald/split/general_sweep.simd.hpp"
// clang-format on

/// Scores every cut of a node, with any criterion that is a function of sums.
class GeneralSearch final : public Search {
 public:
  explicit GeneralSearch(const SplitProblem& problem)
      : problem_(problem),
        scorer_(problem.objective.make_scorer()),
        node_(problem),
        leaves_(problem, *scorer_),
        block_(problem, node_, *scorer_, leaves_),
        comparing_(node_, block_),
        histogram_(node_),
        sweeping_(histogram_, block_) {}

  NodeSummary open(const NodeRows& rows) override {
    node_.open(rows);
    if (node_.pure()) return {node_.weight(), true, 0};
    const double scale = scorer_->open(node_.sums());
    // Rounding in centred sums reaches the gain only through their squares.
    return {node_.weight(), false, (scale < kInfinity ? scale : 0) + 1e-14 * node_.spread()};
  }

  void scan(Span<const RankColumn> columns, const LeafLimits& limits, BestCut& best,
            const Worker& worker) override {
    if (node_.pure()) scorer_->open(node_.sums());
    if (limits.rows > 1 || problem_.objective.reads_count) node_.count_rows();
    const std::size_t rows = node_.rows().count;
    for (const RankColumn& column : columns) {
      const std::size_t places = ComparingSummer::places(column, rows);
      if (places > kPage || (places > kOctet && places * rows > most_comparisons())) {
        sweep(column, limits, best, worker);
      } else {
        for (int side = 0; side < sides_for_gaps(column); ++side) {
          if (!block_.has_room(places)) flush(limits, best);
          comparing_.add(column, side == 1);
        }
      }
      if (rows > kRowsBetweenPolls) worker.poll();
    }
    flush(limits, best);
  }

  void write_leaf(TreeDraft& tree) override { leaves_.write(node_, tree); }

 private:
  static constexpr std::size_t kPagesBetweenPolls = 64;

  /// A sweep has a fixed cost for each channel, whereas a row is compared for its own class alone.
  std::size_t most_comparisons() const {
    const std::size_t channels = node_.channels();
    return node_.addends().empty() && problem_.outputs() == 1 ? 512 + 256 * channels : 600;
  }

  void sweep(const RankColumn& column, const LeafLimits& limits, BestCut& best,
             const Worker& worker) {
    constexpr std::size_t kUsualSums = std::size_t{1} << 16;
    const std::size_t rows = node_.rows().count;
    const std::size_t channels = node_.channels();
    group_rows(column, rows, node_.by_class() ? channels : 2, groups_);
    // A slice costs a pass over the rows, and keeps memory from growing with rows times classes.
    // With the place that follows it, it fills whole tiles.
    const std::size_t tiles = std::max(kUsualSums, 8 * rows) / channels / kTile;
    const std::size_t most =
        node_.by_class() ? std::max<std::size_t>(tiles, 2) * kTile - 1 : rows * 2;
    for (int side = 0; side < sides_for_gaps(column); ++side) {
      for (std::size_t first = side; first + 1 < groups_.size; first += most) {
        histogram_.fill(column, groups_,
                        {first, std::min(most, groups_.size - 1 - first), side == 1});
        sweeping_.open();
        for (std::size_t page = 0; page < histogram_.pages(); ++page) {
          if (!block_.has_room(histogram_.places(page))) flush(limits, best);
          sweeping_.add(column, side == 1, page);
          if (page % kPagesBetweenPolls == kPagesBetweenPolls - 1) worker.poll();
        }
        if (first + most < groups_.size) worker.poll();
      }
    }
  }

  void flush(const LeafLimits& limits, BestCut& best) {
    comparing_.finish();
    block_.flush(limits, best);
  }

  const SplitProblem& problem_;
  std::unique_ptr<Scorer> scorer_;
  SummedNode node_;
  LeafWriter leaves_;
  CandidateBlock block_;
  ComparingSummer comparing_;
  GroupHistogram histogram_;
  SweepingSummer sweeping_;
  RankGroups groups_;
};

inline std::unique_ptr<Search> make_general_search(const SplitProblem& problem) {
  return std::make_unique<GeneralSearch>(problem);
}
