/// The cut that a node is going to be split by.
struct Decision {
  Cut cut;
  std::uint32_t feature = 0;
  bool has_threshold = false;  ///< It was drawn, and is not the midpoint of two ranks.
  double threshold = 0;
  const RankColumn* loaded = nullptr;  ///< The cut's column, until the next one is loaded.
};

/// Draws a node's features and finds the best cut among them.
class NodeSplitter {
 public:
  NodeSplitter(Search& search, FeatureSource& source, const std::vector<Scale>& scales)
      : search_(search), source_(source), scales_(scales) {}

  /// The search has the node open. Returns false if no cut is allowed, or none gains enough.
  bool decide(Frame& frame, const NodeSummary& summary, const GrowthRules& rules,
              const Worker& worker, Decision& decision) {
    // A blind cut may leave a side too small, which is no reason to stop.
    constexpr int kBlindAttempts = 32;
    const bool blind = rules.splitter == Splitter::blind;
    Random random(frame.seed);
    BestCut best(summary.scale);
    source_.open(frame);
    for (int attempts = blind ? kBlindAttempts : 1; attempts > 0 && !best.found(); --attempts) {
      FeatureDraw features(frame.live, random);
      varied_.clear();
      for (std::size_t wanted = blind ? 1 : rules.max_features;
           wanted > 0 && !features.exhausted();) {
        const std::size_t batch = std::clamp<std::size_t>(kBatchCells / frame.count, 4, kBatch);
        const Span<RankColumn> columns = source_.draw(frame, features, std::min(wanted, batch));
        scan(frame, columns, rules, random, worker, best, decision);
        wanted -= columns.size();
      }
      features.restore(varied_);
    }
    return best.found() && best.cut().gain >= best.tie_floor(rules.min_gain);
  }

 private:
  /// Bounds the memory of a batch of columns, and the time between two polls.
  static constexpr std::size_t kBatchCells = std::size_t{1} << 20;

  struct RandomCut {
    double threshold;
    std::int32_t rank;
    bool missing_left;
  };

  void scan(const Frame& frame, Span<RankColumn> columns, const GrowthRules& rules, Random& random,
            const Worker& worker, BestCut& best, Decision& decision) {
    const auto first_slot = static_cast<std::uint32_t>(varied_.size());
    for (RankColumn& column : columns) {
      column.slot = static_cast<std::uint32_t>(varied_.size());
      varied_.push_back(column.feature);
    }
    const bool drawn = rules.splitter != Splitter::best;
    RandomCut cuts[kBatch];
    for (std::size_t c = 0; drawn && c < columns.size(); ++c) {
      cuts[c] = draw_cut(columns[c], random);
      reduce_to_sides(columns[c], frame.count, cuts[c]);
    }
    if ((unpolled_ += (frame.count + 64) * columns.size()) > kBatchCells / 4) {
      unpolled_ = 0;
      worker.poll();
    }
    decision.loaded = nullptr;
    if (columns.empty()) return;
    search_.scan(columns, rules.leaf, best, worker);
    if (!best.found() || best.cut().slot < first_slot) return;
    const std::size_t c = best.cut().slot - first_slot;
    decision = {best.cut(), columns[c].feature, drawn, 0, nullptr};
    if (!drawn && columns[c].places.empty()) decision.loaded = &columns[c];
    if (!drawn) return;
    decision.threshold = cuts[c].threshold;
    decision.cut.rank = cuts[c].rank;
    decision.cut.missing_left = cuts[c].missing_left;
  }

  /// Extra trees: a threshold that is uniform between the node's extremes.
  RandomCut draw_cut(const RankColumn& column, Random& random) const {
    if (column.low == column.high) return {kInfinity, column.high, false};  // Missing or not.
    const Scale& scale = scales_[column.feature];
    const double low = scale[column.low];
    const double high = scale[column.high];
    const double share = random.uniform();
    double threshold = low * (1 - share) + high * share;
    if (!(std::isfinite(threshold) && low <= threshold && threshold < high)) {
      // An extreme is infinite, or rounding has reached one: be uniform in the ranks instead.
      const auto rank = column.low + static_cast<std::int32_t>(share * (column.high - column.low));
      threshold = scale.between(rank, rank + 1);
    }
    return {threshold, scale.rank_at_most(threshold, column.low, column.high),
            (random.next() & 1) != 0};
  }

  /// Leaves the column one cut, so that any search can score it.
  static void reduce_to_sides(RankColumn& column, std::size_t count, const RandomCut& cut) {
    if (!column.places.empty()) count = column.places.size();
    column.zero_rank = column.zero_rank > cut.rank ? 1 : 0;
    auto* const ranks = const_cast<std::int32_t*>(column.ranks);
    const Ints gap_side = splat<Ints>(cut.missing_left ? 0 : 1);
    for (std::size_t i = 0; i < count; i += kIntLanes) {
      const Ints rank = load<Ints>(ranks + i);
      const Ints side = rank == kMissingRank ? gap_side : (rank > cut.rank ? 1 : Ints{});
      const auto inside = lane_numbers<Ints>() < static_cast<std::int32_t>(count - i);
      store(ranks + i, inside ? side : rank);
    }
    column.low = 0;
    column.high = 1;
    column.has_missing = false;
  }

  Search& search_;
  FeatureSource& source_;
  const std::vector<Scale>& scales_;
  std::vector<std::uint32_t> varied_;  ///< The features drawn for the node, by slot.
  std::size_t unpolled_ = 0;
};
