// The exact search, for criteria that can bound the gain inside a bucket. All blocks are scored,
// and then the rows of the buckets whose bound beats the best gain are searched again alone.
//
// A Tally knows the statistics and the formulas: class_tally.simd.hpp, variance_tally.simd.hpp.

template <class Tally>
class BoundedSearch final : public Search {
 public:
  explicit BoundedSearch(const FusedSetup& setup) : tally_(setup) {}

  [[gnu::flatten]] NodeSummary open(const NodeRows& rows) override { return tally_.open(rows); }
  void write_leaf(TreeDraft& tree) override { tally_.write_leaf(tree); }

  void scan(Span<const RankColumn> columns, const LeafLimits& limits, BestCut& best,
            const Worker& /*worker*/) override {
    tally_.limit(limits);
    if (tally_.rows().count < kLeastRowsForEntries) {
      search(tally_.rows(), columns, tally_.zeros(), false, best);
    } else {
      scan_large(columns, best);
    }
  }

  bool reads_entries() const override { return true; }

 private:
  using Sum = typename Tally::Sum;
  using Rows = typename Tally::Rows;

  [[gnu::noinline]] void scan_large(Span<const RankColumn> columns, BestCut& best) {
    const Arena::Scope scope(arena_);
    const Rows& rows = tally_.rows();
    RankColumn* const whole = arena_.take<RankColumn>(columns.size());
    std::size_t count = 0;
    for (const RankColumn& column : columns) {
      const Arena::Scope own(arena_);
      const RankColumn entries = column.places.empty() ? uncommon_rows(column) : column;
      if (entries.places.empty()) {
        whole[count++] = column;
      } else {
        search_entries(entries, best);
      }
    }
    search(rows, {whole, count}, tally_.zeros(), false, best);
  }

  /// The column as entries if nearly all its rows have one rank, and else as it is.
  RankColumn uncommon_rows(const RankColumn& column) {
    const std::size_t rows = tally_.rows().count;
    if (rows <= kMostSortedRows || column.span() < Tally::kMostSiftedRanks) return column;
    const std::int32_t common = common_rank(column, rows);
    if (!nearly_all_have(common, column, rows)) return column;
    RankColumn entries = pick_rows(column, rows, common, common, true, arena_);
    entries.zero_rank = common;
    return entries;
  }

  /// `base` holds the sums of the node's other rows that every one of these cuts sends left.
  void search(const Rows& rows, Span<const RankColumn> columns, const Sum* base, bool missing_left,
              BestCut& best) {
    const Arena::Scope scope(arena_);
    const Span<const Block<Sum>> blocks =
        BlockFiller<Tally>(tally_, rows, base, arena_).fill(columns, missing_left);
    Doubles tops = splat<Doubles>(-kInfinity);
    bool hidden = false;
    for (const Block<Sum>& block : blocks) {
      const Doubles own = tally_.score(block);
      store(block.tops(), own);
      tops = lane_max(tops, own);
      hidden |= block.buckets.shift > 0;
    }
    if (const double top = fold<Fold::max>(tops); top >= best.floor())
      offer(blocks.begin(), blocks.end(), top, best);
    if (!hidden) return;
    for (const Block<Sum>& block : blocks) {
      if (block.buckets.shift > 0) refine(rows, block, best);
    }
  }

  /// Offers the first cut, in the order of ties, whose gain ties with `top`.
  static void offer(const Block<Sum>* first, const Block<Sum>* end, double top, BestCut& best) {
    const Doubles floor = splat<Doubles>(best.tie_floor(top));
    const Block<Sum>* block = first;
    LaneBits reached = 0;
    for (const Block<Sum>* other = first; other != end; ++other) {
      reached |= at_least(load<Doubles>(other->tops()), floor);
      block += reached == 0;  // Which block it is cannot be predicted, so no branch.
    }
    const Doubles none = splat<Doubles>(kMissingRank);
    Doubles rank = none;
    for (std::size_t i = 0; i < block->size; i += kDoubleLanes) {
      const Doubles gains = load<Doubles>(block->gains + i);
      rank = lane_min(rank, gains >= floor ? as_doubles(block->thresholds + i) : none);
    }
    best.offer({top, block->column->slot, static_cast<std::int32_t>(fold<Fold::min>(rank)),
                block->missing_left});
  }

  void refine(const Rows& rows, const Block<Sum>& block, BestCut& best) {
    double* const bounds = block.gains;
    if (at_least(tally_.bound(block, bounds), splat<Doubles>(best.floor())) == 0) return;
    const std::size_t pivot = block.buckets.below;
    bounds[pivot] = -kInfinity;
    // Picking rows out costs a pass over the column, so nearby buckets share one.
    const std::size_t affordable = std::max(Tally::kMostComparedRows / 2, rows.count / 8);
    const std::size_t reach = std::min(affordable * block.size / rows.count, block.size / 2);
    for (std::size_t first = 0; first < block.size;) {
      const LaneBits open = at_least(load<Doubles>(bounds + first), splat<Doubles>(best.floor()));
      first += open == 0 ? kDoubleLanes : __builtin_ctz(open);
      if (open == 0 || first >= block.size) continue;
      std::size_t last = first;
      const std::size_t end = std::min(first + reach, first < pivot ? pivot : block.size);
      for (std::size_t i = first; i < end; ++i) {
        last = bounds[i] >= best.floor() ? i : last;
      }
      search_buckets(rows, block, first, last, best);
      first = last + 1;
    }
  }

  void search_buckets(const Rows& rows, const Block<Sum>& block, std::size_t first,
                      std::size_t last, BestCut& best) {
    const Arena::Scope scope(arena_);
    const std::int32_t low = first == 0 ? block.column->low : block.thresholds[first - 1] + 1;
    const Slice slice = take_slice(rows, *block.column, low, block.thresholds[last]);
    if (slice.rows.count < 2) return;
    Sum* const base = arena_.take<Sum>(tally_.statistics());
    for (std::size_t s = 0; s < tally_.statistics(); ++s) base[s] = (block.left(s) - 1)[first];
    search(slice.rows, {&slice.column, 1}, base, block.missing_left, best);
  }

  /// A sparse column: the entries below zero, the cut at zero, the entries above. The sums of the
  /// zeros are what the entries leave of the node's.
  void search_entries(const RankColumn& column, BestCut& best) {
    const Arena::Scope scope(arena_);
    const Rows& rows = tally_.rows();
    const std::int32_t zero = column.zero_rank;
    const Slice positive = take_slice(rows, column, zero + 1, column.high);
    const Slice none = take_slice(rows, column, zero, zero - 1);
    RankColumn at_zero = none.column;
    at_zero.high = zero;
    Sum* const gaps = arena_.take<Sum>(tally_.statistics());
    Sum* const base = arena_.take<Sum>(tally_.statistics());
    tally_.add_up(
        column.has_missing ? take_slice(rows, column, kMissingRank, kMissingRank).rows : none.rows,
        gaps);
    for (const bool gaps_left : {false, true}) {
      if (gaps_left && !column.has_missing) break;
      if (column.low < zero) {
        const Slice negative = take_slice(rows, column, column.low, zero - 1);
        search(negative.rows, {&negative.column, 1}, gaps_left ? gaps : tally_.zeros(), gaps_left,
               best);
      }
      tally_.add_up(positive.rows, base);
      for (std::size_t s = 0; s < tally_.statistics(); ++s) {
        base[s] = tally_.total(s) - base[s] - (gaps_left ? 0 : gaps[s]);
      }
      search(none.rows, {&at_zero, 1}, base, gaps_left, best);
      if (positive.rows.count > 0)
        search(positive.rows, {&positive.column, 1}, base, gaps_left, best);
    }
  }

  /// The rows whose ranks are within a range, as a node and a column of their own.
  struct Slice {
    Rows rows;
    RankColumn column;
  };

  Slice take_slice(const Rows& rows, const RankColumn& column, std::int32_t low,
                   std::int32_t high) {
    const RankColumn picked = pick_rows(column, rows.count, low, high, false, arena_);
    return {tally_.subset(rows, picked.places, arena_),
            {picked.ranks, low, high, false, column.slot, column.feature}};
  }

  Tally tally_;
  Arena arena_;
};
