#include "urwald/train/random_cuts.simd.hpp"

/// The cut that a node is going to be split by.
struct Decision {
  Cut cut;
  std::uint32_t feature = 0;
  bool has_threshold = false;  ///< It was drawn, and is not the midpoint of two ranks.
  double threshold = 0;
  bool has_missing = false;
  /// The cut's column, until the next one is loaded. After a drawn cut, its ranks are the sides.
  const RankColumn* loaded = nullptr;
};

/// Draws a node's features and finds the best cut among them.
class NodeSplitter {
 public:
  NodeSplitter(Search& search, FeatureSource& source, const std::vector<Scale>& scales)
      : search_(search), source_(source), cutter_(scales) {}

  /// The search has the node open. Returns false if no cut is allowed, or none gains enough.
  bool decide(Frame& frame, const NodeSummary& summary, const GrowthRules& rules,
              const Worker& worker, Decision& decision) {
    // A blind cut may leave a side too small, which is no reason to stop.
    constexpr int kBlindAttempts = 32;
    const bool blind = rules.splitter == Splitter::blind;
    // Two streams, so that the size of a batch changes neither the features nor their cuts.
    FeatureDraw features(frame.live, Random(frame.seed));
    Random for_cuts(scramble(frame.seed));
    BestCut best(summary.scale);
    const double perfect = best.tie_floor(summary.perfect_gain);
    const std::size_t batch = batch_for(frame.count, perfect < kInfinity);
    source_.open(frame);
    const std::size_t wanted = blind ? 1 : rules.max_features;
    std::uint32_t* const varied = varied_.reserve(wanted);
    for (int attempts = blind ? kBlindAttempts : 1; attempts > 0 && !best.found(); --attempts) {
      std::uint32_t slot = 0;
      // A later column could only tie with a perfect cut, and would lose the tie.
      while (slot < wanted && !features.exhausted() && best.cut().gain < perfect) {
        const Span<RankColumn> columns =
            source_.draw(frame, features, std::min(wanted - slot, batch));
        for (RankColumn& column : columns) varied[column.slot = slot++] = column.feature;
        scan(frame, columns, rules, for_cuts, worker, best, decision);
      }
      features.restore({varied, slot});
    }
    return best.found() && best.cut().gain >= best.tie_floor(rules.min_gain);
  }

 private:
  /// Bounds the memory of a batch of columns, and the time between two polls.
  static constexpr std::size_t kBatchCells = std::size_t{1} << 19;

  /// How many columns to load at once: few, where one of the first may well cut perfectly.
  static std::size_t batch_for(std::size_t rows, bool may_be_perfect) {
    if (rows <= 16 && may_be_perfect) return rows == 2 ? 1 : 8;
    return rows <= kBatchCells / kBatch ? kBatch : std::max<std::size_t>(kBatchCells / rows, 8);
  }

  void scan(const Frame& frame, Span<RankColumn> columns, const GrowthRules& rules, Random& random,
            const Worker& worker, BestCut& best, Decision& decision) {
    const bool drawn = rules.splitter != Splitter::best;
    if (drawn) cutter_.cut(columns, frame.count, random, cuts_);
    if ((unpolled_ += (frame.count + 64) * columns.size()) > kBatchCells / 2) {
      unpolled_ = 0;
      worker.poll();
    }
    decision.loaded = nullptr;
    if (columns.empty()) return;
    search_.scan(columns, rules.leaf, best, worker);
    if (!best.found() || best.cut().slot < columns[0].slot) return;
    const std::size_t c = best.cut().slot - columns[0].slot;
    const RankColumn& column = columns[c];
    decision = {best.cut(), column.feature, drawn, 0, column.has_missing};
    if (column.places.empty()) decision.loaded = &column;
    if (!drawn) return;
    decision.has_missing = cuts_[c].has_missing;
    decision.threshold = cuts_[c].threshold;
    decision.cut.rank = cuts_[c].rank;
    decision.cut.missing_left = cuts_[c].missing_left;
  }

  Search& search_;
  FeatureSource& source_;
  RandomCutter cutter_;
  RandomCut cuts_[kBatch];
  Buffer<std::uint32_t> varied_;  ///< The features drawn for the node, by slot.
  std::size_t unpolled_ = 0;
};
