#include "urwald/split/outputs_components.simd.hpp"

/// Gini or squared error of several outputs, as the mean over them.
class OutputsSearch final : public Search {
 public:
  OutputsSearch(const SplitProblem& problem, const OutputsLayout& layout)
      : problem_(problem),
        components_(problem.data, layout),
        tally_(problem.data, layout),
        classes_(problem.data) {}

  NodeSummary open(const NodeRows& rows) override {
    rows_ = rows;
    read_weights(rows, weights_.reserve(padded(rows.count)));
    weight_ = sum_of(weights_.data(), rows.count);
    if (rows.count == 1 && problem_.classifies()) return {weight_, pure_ = true};
    components_.open(rows, weights_.data(), weight_);
    tally_.open(rows, weights_.data());
    pure_ = !components_.vary() && !tally_.varies();
    // Rounding in centred sums reaches the gain only through their squares.
    const double centred = 1e-14 * components_.spread() * share();
    // Two rows have one cut, so the first that is found is perfect, whatever it gains.
    return {weight_, pure_, tally_.varies() ? weight_ : centred, rows.count == 2 ? 0 : kInfinity};
  }

  void scan(Span<const RankColumn> columns, const LeafLimits& limits, BestCut& best,
            const Worker& worker) override {
    for (const RankColumn& column : columns) {
      if (has_one_cut(column) && limits.rows == 1 && !tally_.varies()) {
        offer_only_cut(column, limits, best);
        continue;
      }
      group_rows(column, rows_.count, 3, groups_);
      offer_cuts(column, false, limits, best, worker);
      if (sides_for_gaps(column) == 1) continue;
      put_gaps_first();
      offer_cuts(column, true, limits, best, worker);
    }
  }

  void write_leaf(TreeDraft& tree) override {
    if (!problem_.classifies()) {
      const Span<const double> means = components_.mean_targets();
      tree.values.insert(tree.values.end(), means.begin(), means.end());
    } else if (pure_) {
      std::size_t at = rows_.ids[0] * problem_.outputs();
      std::size_t first_label = 0;
      for (const Output& output : problem_.data.schema.outputs) {
        write_class(tree, first_label + problem_.data.labels[at++], 1);
        first_label += output.classes.size();
      }
    } else {
      classes_.open(rows_, weights_.data());
      classes_.write_shares(tree);
    }
  }

 private:
  double share() const { return 1 / static_cast<double>(problem_.outputs()); }

  void offer_only_cut(const RankColumn& column, const LeafLimits& limits, BestCut& best) {
    const auto [left, right] = sides_of_cut(column, weights_.data(), 0, rows_.count);
    if (std::min(left, right) < limits.weight) return;
    const double square = components_.scan_one_cut(column, left < right);
    best.offer({square * (weight_ / (left * right)) * share(), column.slot, column.low, false});
  }

  void put_gaps_first() const {
    std::int32_t* const of_row = groups_.of_row.data();
    const auto gaps = static_cast<std::int32_t>(groups_.size - 1);
    for (std::size_t i = 0; i < rows_.count; i += kIntLanes) {
      const Ints group = load<Ints>(of_row + i);
      store(of_row + i, group == gaps ? 0 : group + 1);
    }
  }

  /// Gives each cut its rank and its sides' weights, and returns the first whose right is lighter.
  std::size_t weigh_cuts(const RankColumn& column) {
    const std::size_t size = groups_.size;
    double* const own = group_weights_.reserve(padded(size));
    std::int32_t* const ranks = ranks_.reserve(padded(size));
    for (std::size_t g = 0; g < size; g += kDoubleLanes) {
      store(own + g, Doubles{});
      store(ranks + g, splat<HalfInts>(kMissingRank));
    }
    const std::int32_t* const of_row = groups_.of_row.data();
    const std::int32_t* const row_ranks = column.ranks;
    const double* const weights = weights_.data();
    for (std::size_t i = 0, count = rows_.count; i < count; ++i) {
      own[of_row[i]] += weights[i];
      ranks[of_row[i]] = row_ranks[i];
    }
    double* const left = left_.reserve(padded(size));
    double* const right = right_.reserve(padded(size));
    store(left + (size - 1) / kDoubleLanes * kDoubleLanes, Doubles{});
    store(right + (size - 1) / kDoubleLanes * kDoubleLanes, Doubles{});
    const double half = weight_ / 2;
    double before = 0;
    double after = 0;
    std::size_t middle = 0;
    for (std::size_t g = 0, back = size - 1; g < size; ++g, --back) {
      left[g] = before += own[g];
      right[back] = after;
      after += own[back];
      middle += before < half ? 1 : 0;
    }
    return middle;
  }

  /// Takes the rank from each cut that leaves a side with fewer rows.
  void strike_below(std::size_t least) {
    counts_.assign(groups_.size, 0);
    for (const std::int32_t group : Span(groups_.of_row.data(), rows_.count)) ++counts_[group];
    for (std::size_t g = 0, left = 0; g < groups_.size; ++g) {
      left += counts_[g];
      if (std::min(left, rows_.count - left) < least) ranks_.data()[g] = kMissingRank;
    }
  }

  void offer_cuts(const RankColumn& column, bool missing_left, const LeafLimits& limits,
                  BestCut& best, const Worker& worker) {
    const std::size_t size = groups_.size;
    double* const gains = components_.scan(groups_, weigh_cuts(column), worker);
    if (limits.rows > 1) strike_below(limits.rows);
    const double* const tallied =
        tally_.varies() ? tally_.gains(groups_, left_.data(), right_.data()) : nullptr;
    const double each = share();
    const double least = std::max(limits.weight, std::numeric_limits<double>::min());
    auto top = splat<Doubles>(-kInfinity);
    for (std::size_t g = 0; g < size; g += kDoubleLanes) {
      const auto left = load<Doubles>(left_.data() + g);
      const auto right = load<Doubles>(right_.data() + g);
      Doubles gain = load<Doubles>(gains + g) * (weight_ / (left * right));
      if (tallied != nullptr) gain += load<Doubles>(tallied + g);
      gain = lane_min(left, right) >= least ? gain * each : -kInfinity;
      gain = as_doubles(ranks_.data() + g) < static_cast<double>(kMissingRank) ? gain : -kInfinity;
      store(gains + g, gain);
      top = lane_max(top, gain);
    }
    if (rows_.count > kRowsBetweenPolls) worker.poll();
    const double greatest = fold<Fold::max>(top);
    if (greatest < best.floor()) return;
    const auto floor = splat<Doubles>(best.tie_floor(greatest));
    for (std::size_t first = 0; first < size; first += kDoubleLanes) {
      for (LaneBits tied = at_least(load<Doubles>(gains + first), floor); tied != 0;
           tied &= tied - 1) {
        const std::size_t g = first + __builtin_ctz(tied);
        best.offer({gains[g], column.slot, ranks_.data()[g], missing_left});
      }
    }
  }

  const SplitProblem& problem_;
  NodeRows rows_;
  Buffer<double> weights_;
  double weight_ = 0;
  bool pure_ = false;
  NodeComponents components_;
  OutputsTally tally_;
  PresentClasses classes_;
  RankGroups groups_;
  Buffer<double> group_weights_;
  std::vector<std::uint32_t> counts_;
  Buffer<std::int32_t> ranks_;  ///< By cut, like the next two; kMissingRank if there is none.
  Buffer<double> left_;
  Buffer<double> right_;
};

inline std::unique_ptr<Search> make_outputs_search(const SplitProblem& problem,
                                                   const OutputsLayout& layout) {
  return std::make_unique<OutputsSearch>(problem, layout);
}
