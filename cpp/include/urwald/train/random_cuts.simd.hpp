/// The one candidate that extra trees have for a feature.
struct RandomCut {
  double threshold;
  bool has_missing;
  bool missing_left;
  std::int32_t rank = 0;  ///< Divides the node's rows as the threshold does.
};

/// Draws thresholds that are uniform between a node's extremes.
class RandomCutter {
 public:
  explicit RandomCutter(const std::vector<Scale>& scales) : scales_(scales) {}

  /// Draws a cut for each column, and leaves the column no other, so that any search can score it.
  /// Each step has its own loop, in which the columns wait for memory side by side.
  void cut(Span<RankColumn> columns, std::size_t rows, Random& random, RandomCut* cuts) {
    for (std::size_t c = 0; c < columns.size(); ++c) cuts[c] = draw(columns[c], random);
    for (std::size_t c = 0; c < columns.size(); ++c) cuts[c].rank = landmark(cuts[c], columns[c]);
    for (std::size_t c = 0; c < columns.size(); ++c) {
      const std::size_t count = columns[c].places.empty() ? rows : columns[c].places.size();
      cuts[c].rank = settle(cuts[c], columns[c], count);
      reduce_to_sides(columns[c], count, cuts[c]);
    }
  }

 private:
  /// The values of a long scale are far from the processor, so one in this many is kept near. In a
  /// small node, few thresholds have a row between the same two of these landmarks.
  static constexpr std::int32_t kLandmarkStep = 128;
  static constexpr std::size_t kLongScale = 8 * std::size_t{kLandmarkStep};

  RandomCut draw(const RankColumn& column, Random& random) const {
    if (column.low == column.high) return {kInfinity, true, false};  // Missing or not.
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
    return {threshold, column.has_missing, (random.next() & 1) != 0};
  }

  /// The rank of the threshold, or on a long scale that of the last landmark at or below it.
  std::int32_t landmark(const RandomCut& cut, const RankColumn& column) {
    const Scale& scale = scales_[column.feature];
    if (column.low == column.high) return column.high;
    if (scale.size() < kLongScale)
      return scale.rank_at_most(cut.threshold, column.low, column.high);
    if (landmarks_.empty()) landmarks_.resize(scales_.size());
    Scale& marks = landmarks_[column.feature];
    if (marks.size() == 0) {
      std::vector<double> values((scale.size() - 1) / kLandmarkStep + 1);
      for (std::size_t i = 0; i < values.size(); ++i) {
        values[i] = scale[static_cast<std::int32_t>(i) * kLandmarkStep];
      }
      marks = Scale(values);
    }
    const auto last = static_cast<std::int32_t>(marks.size() - 1);
    return std::max(column.low, kLandmarkStep * marks.rank_at_most(cut.threshold, 0, last));
  }

  /// Searches on from a landmark, if any row is near enough for that to matter.
  std::int32_t settle(const RandomCut& cut, const RankColumn& column, std::size_t count) const {
    const Scale& scale = scales_[column.feature];
    if (scale.size() < kLongScale) return cut.rank;
    const std::int32_t last = cut.rank + std::min(kLandmarkStep - 1, column.high - cut.rank);
    LaneBits near = column.places.empty() ? 0 : 1;
    for (std::size_t i = 0; i < count && near == 0; i += kIntLanes) {
      const Ints ranks = load<Ints>(column.ranks + i);
      near = above(ranks, splat<Ints>(cut.rank)) & ~above(ranks, splat<Ints>(last));
    }
    return near == 0 ? cut.rank : scale.rank_at_most(cut.threshold, cut.rank, last);
  }

  static void reduce_to_sides(RankColumn& column, std::size_t count, const RandomCut& cut) {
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

  const std::vector<Scale>& scales_;
  std::vector<Scale> landmarks_;  ///< By feature, made when first needed.
};
