// The exact search without sorting, for criteria that can bound the gain inside a bucket.
//
//   compare   few candidates: each lane is a threshold, and every row adds itself to the lanes
//             that it is at or below
//   sift      very few candidates, many rows: each lane is a row, in one pass for each threshold
//   scatter   many candidates: a histogram over the node's own range of ranks, of which only the
//             buckets' edges are scored
//   refine    the rows of the buckets whose bound beats the best gain are searched again alone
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
    const RankColumn* first = columns.begin();
    for (const RankColumn& column : columns) {
      if (column.places.empty()) continue;
      search(tally_.rows(), between(first, &column), tally_.zeros(), false, best);
      search_entries(column, best);
      first = &column + 1;
    }
    search(tally_.rows(), between(first, columns.end()), tally_.zeros(), false, best);
  }

  bool reads_entries() const override { return true; }

 private:
  using Sum = typename Tally::Sum;
  using Rows = typename Tally::Rows;
  using Sums = Vector<Sum>;

  static Span<const RankColumn> between(const RankColumn* first, const RankColumn* end) {
    return {first, static_cast<std::size_t>(end - first)};
  }

  /// `base` holds the sums of the node's other rows that every one of these cuts sends left.
  void search(const Rows& rows, Span<const RankColumn> columns, const Sum* base, bool missing_left,
              BestCut& best) {
    const Arena::Scope scope(arena_);
    Block<Sum>* const blocks = arena_.take<Block<Sum>>(2 * columns.size());
    Block<Sum>* end = blocks;
    for (const RankColumn& column : columns) {
      end->column = &column;
      end->missing_left = missing_left;
      end += column.has_missing ? 2 : 1;
    }
    if (rows.count <= Tally::kMostComparedRows) {
      add_up_few(rows, blocks, end, base);
    } else {
      add_up_many(rows, blocks, end, base);
    }

    Doubles tops = splat<Doubles>(-kInfinity);
    bool hidden = false;
    for (Block<Sum>* block = blocks; block != end; ++block) {
      if (block->column->has_missing && !block->missing_left) send_gaps_left(*block, block[1]);
      const Doubles own = tally_.score(*block);
      store(block->tops(), own);
      tops = lane_max(tops, own);
      hidden |= block->buckets.shift > 0;
    }
    if (const double top = fold<Fold::max>(tops); top >= best.floor())
      offer(blocks, end, top, best);
    if (!hidden) return;
    for (const Block<Sum>* block = blocks; block != end; ++block) {
      if (block->buckets.shift > 0) refine(rows, *block, best);
    }
  }

  /// The thresholds are every row's rank, or every rank in the range if those are fewer.
  void add_up_few(const Rows& rows, Block<Sum>* block, const Block<Sum>* end, const Sum* base) {
    const std::size_t count = rows.count;
    // If the rows fit one vector, all columns take the same path, which the processor can predict.
    const std::size_t most_ranks = count < kLanes<Sums> ? 0 : count;
    BlockPart<Sum> parts[kInterleaved];
    std::size_t part_count = 0;
    for (; block != end; block += block->column->has_missing ? 2 : 1) {
      const RankColumn& column = *block->column;
      const auto span = static_cast<std::size_t>(column.high - column.low);
      if (span <= most_ranks) {
        lay_out_buckets(*block, {column.low, column.low, 0});
      } else {
        lay_out_rows(*block, count);
      }
      queue_parts(rows, *block, base, parts, part_count);
    }
    compare_rest(rows, base, parts, part_count);
  }

  [[gnu::noinline]] void add_up_many(const Rows& rows, Block<Sum>* block, const Block<Sum>* end,
                                     const Sum* base) {
    BlockPart<Sum> parts[kInterleaved];
    const Block<Sum>* bucketed[kInterleaved];
    std::size_t part_count = 0;
    std::size_t bucketed_count = 0;
    for (; block != end; block += block->column->has_missing ? 2 : 1) {
      const RankColumn& column = *block->column;
      const auto span = static_cast<std::size_t>(column.high - column.low);
      const bool few_ranks = span < Tally::kMostComparedRanks;
      const int shift = few_ranks ? 0 : tally_.bucket_shift(rows.count, span);
      const std::int32_t pivot = shift > 0 ? common_rank(column, rows.count) : column.low;
      lay_out_buckets(*block, {column.low, pivot, shift});
      if (sifts(*block, rows)) {
        sift(rows, *block, base);
      } else if (few_ranks) {
        queue_parts(rows, *block, base, parts, part_count);
      } else {
        bucketed[bucketed_count++] = block;
        if (bucketed_count < kInterleaved) continue;
        tally_.template scatter<kInterleaved>(rows, bucketed, base, arena_);
        bucketed_count = 0;
      }
    }
    compare_rest(rows, base, parts, part_count);
    if (bucketed_count == 3) tally_.template scatter<3>(rows, bucketed, base, arena_);
    if (bucketed_count == 2) tally_.template scatter<2>(rows, bucketed, base, arena_);
    if (bucketed_count == 1) tally_.template scatter<1>(rows, bucketed, base, arena_);
  }

  /// A threshold for each row. With gaps the last one is `high`, which tells their sums.
  [[gnu::always_inline]] void lay_out_rows(Block<Sum>& block, std::size_t rows) {
    const RankColumn& column = *block.column;
    block.buckets.shift = 0;
    allocate(block, column.has_missing ? rows + 1 : rows);
    block.thresholds = column.ranks;
    if (!column.has_missing) return;
    auto* const thresholds = arena_.take<std::int32_t>(padded(rows + 1));
    const Ints high = splat<Ints>(column.high);
    for (std::size_t i = 0; i <= rows; i += kIntLanes) {
      store(thresholds + i, i < rows ? lane_min(load<Ints>(column.ranks + i), high) : high);
    }
    block.thresholds = thresholds;
  }

  /// A threshold at the upper edge of each bucket.
  [[gnu::always_inline]] void lay_out_buckets(Block<Sum>& block, Buckets grid) {
    const std::int32_t high = block.column->high;
    const std::size_t size = grid.up_to(high);
    block.buckets = grid;
    allocate(block, size);
    auto* const thresholds = arena_.take<std::int32_t>(padded(size));
    block.thresholds = thresholds;
    Words numbers = lane_numbers<Words>();
    for (std::size_t i = 0; i < size; i += kIntLanes, numbers += kIntLanes) {
      const Words steps = (numbers << grid.shift) + grid.origin();
      const Words edges = numbers < grid.below ? steps + grid.mask() : steps;
      store(thresholds + i, lane_min(edges, splat<Words>(high)));
    }
  }

  [[gnu::always_inline]] void allocate(Block<Sum>& block, std::size_t size) {
    const std::size_t stride = padded(size) + kPadding;
    const std::size_t sums = tally_.statistics() * stride + kPadding;
    double* const room = arena_.take<double>(stride + sums * sizeof(Sum) / sizeof(double));
    block.size = size;
    block.stride = stride;
    block.gains = room + kPadding / 2;
    block.sums = reinterpret_cast<Sum*>(room + stride) + kPadding;
  }

  [[gnu::always_inline]] void queue_parts(const Rows& rows, const Block<Sum>& block,
                                          const Sum* base, BlockPart<Sum>* parts,
                                          std::size_t& count) {
    for (std::size_t first = 0, size = block.size; first < size; first += kLanes<Sums>) {
      parts[count++] = {block.column->ranks, block.thresholds + first, block.sums + first,
                        block.stride};
      if (count < kInterleaved) continue;
      tally_.template compare<kInterleaved>(rows, parts, base);
      count = 0;
    }
  }

  [[gnu::always_inline]] void compare_rest(const Rows& rows, const Sum* base,
                                           const BlockPart<Sum>* parts, std::size_t count) {
    if (count == 3) tally_.template compare<3>(rows, parts, base);
    if (count == 2) tally_.template compare<2>(rows, parts, base);
    if (count == 1) tally_.template compare<1>(rows, parts, base);
  }

  bool sifts(const Block<Sum>& block, const Rows& rows) const {
    return rows.count >= tally_.least_sifted_rows() && block.size <= Tally::kMostSiftedRanks;
  }

  void sift(const Rows& rows, const Block<Sum>& block, const Sum* base) const {
    // The last threshold sends the whole node left, unless there are gaps or this is only a slice.
    const bool whole_node = rows.count == tally_.rows().count && !block.column->has_missing;
    const std::size_t size = block.size - static_cast<std::size_t>(whole_node);
    for (std::size_t i = 0; i < size; ++i) tally_.sift(rows, block, i, base);
    for (std::size_t s = 0; s < tally_.statistics(); ++s) {
      Sum* const left = block.left(s);
      std::fill(left + size, left + kPadding, whole_node ? tally_.total(s) : left[size - 1]);
    }
  }

  /// The same cuts with the gaps on the left: they are what the last threshold leaves over.
  void send_gaps_left(const Block<Sum>& block, Block<Sum>& twin) {
    twin = block;
    twin.missing_left = true;
    allocate(twin, block.size);
    for (std::size_t s = 0; s < tally_.statistics(); ++s) {
      const Sum gaps = tally_.total(s) - block.left(s)[block.size - 1];
      twin.left(s)[-1] = gaps;
      for (std::size_t i = 0; i < block.size; i += kLanes<Sums>) {
        store(twin.left(s) + i, load<Sums>(block.left(s) + i) + gaps);
      }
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
    const bool sparse = !column.places.empty();
    const std::size_t size = low > high ? 0 : (sparse ? column.places.size() : rows.count);
    auto* const picked = arena_.take<std::int32_t>(size + kPadding);
    const Ints below = splat<Ints>(low - 1);
    const Ints top = splat<Ints>(high);
    Ints places = lane_numbers<Ints>();
    std::size_t count = 0;
    for (std::size_t i = 0; i < size; i += kIntLanes, places += kIntLanes) {
      const Ints ranks = load<Ints>(column.ranks + i);
      const LaneBits inside = above(ranks, below) & ~above(ranks, top) & first_lanes(size - i);
      const Compress pick(inside);
      pick(places, picked + count);
      count += count_lanes(inside);
    }
    auto* const ranks = arena_.take<std::int32_t>(count + kPadding);
    for (std::size_t i = 0; i < count; ++i) ranks[i] = column.ranks[picked[i]];
    std::fill_n(ranks + count, kPadding, kMissingRank);
    for (std::size_t i = 0; sparse && i < count; ++i) picked[i] = column.places[picked[i]];
    return {tally_.subset(rows, {picked, count}, arena_),
            {ranks, low, high, false, column.slot, column.feature}};
  }

  Tally tally_;
  Arena arena_;
};
