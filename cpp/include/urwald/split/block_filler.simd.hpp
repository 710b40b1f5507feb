// Chooses a column's thresholds, and adds up the rows that each sends left.
//
//   compare   few candidates: each lane is a threshold, and every row adds itself to the lanes
//             that it is at or below
//   sift      very few candidates, many rows: each lane is a row, in one pass for each threshold
//   sort      many candidates, some hundred rows: a sorting network, then running sums
//   scatter   many of both: a histogram over the node's own range of ranks, whose buckets' edges
//             are the thresholds

template <class Tally>
class BlockFiller {
 public:
  using Sum = typename Tally::Sum;
  using Rows = typename Tally::Rows;

  /// `base` holds the sums of the node's other rows that every one of the cuts sends left.
  BlockFiller(const Tally& tally, const Rows& rows, const Sum* base, Arena& arena)
      : tally_(tally), rows_(rows), base_(base), arena_(arena) {}

  /// A block for each column. One with gaps has a second, in which they go left.
  Span<Block<Sum>> fill(Span<const RankColumn> columns, bool missing_left) {
    Block<Sum>* const blocks = arena_.take<Block<Sum>>(2 * columns.size());
    Block<Sum>* end = blocks;
    for (const RankColumn& column : columns) {
      end->column = &column;
      end->missing_left = missing_left;
      end = after(end);
    }
    if (rows_.count <= Tally::kMostComparedRows) {
      fill_few(blocks, end, columns.size());
    } else {
      fill_many(blocks, end, columns.size());
    }
    for (Block<Sum>* block = blocks; end != blocks + columns.size() && block != end;
         block = after(block)) {
      if (block->column->has_missing) send_gaps_left(block[0], block[1]);
    }
    return {blocks, static_cast<std::size_t>(end - blocks)};
  }

 private:
  using Sums = Vector<Sum>;
  using Part = BlockPart<Sum>;

  static Block<Sum>* after(Block<Sum>* block) {
    return block + (block->column->has_missing ? 2 : 1);
  }

  /// The thresholds are every row's rank, or every rank in the range if those are fewer.
  void fill_few(Block<Sum>* block, const Block<Sum>* end, std::size_t columns) {
    const std::size_t rows = rows_.count;
    // If the rows fit one vector, all columns take the same path, which the processor can predict.
    const std::size_t most_ranks = rows < kLanes<Sums> ? 0 : rows;
    Queue<Part> parts(arena_, columns * (rows / kLanes<Sums> + 1));
    for (; block != end; block = after(block)) {
      const RankColumn& column = *block->column;
      if (column.span() <= most_ranks) {
        lay_out_buckets(*block, {column.low, column.low, 0});
      } else {
        lay_out_rows(*block);
      }
      add_parts(*block, parts);
    }
    compare(parts);
  }

  [[gnu::noinline]] void fill_many(Block<Sum>* block, const Block<Sum>* end, std::size_t columns) {
    const std::size_t rows = rows_.count;
    Queue<Part> parts(arena_, columns * pieces(Tally::kMostComparedRanks, kLanes<Sums>));
    Queue<Sorted<Sum>> sorted(arena_, columns);
    Queue<const Block<Sum>*> bucketed(arena_, columns);
    TaggedRows tagged;
    for (; block != end; block = after(block)) {
      const RankColumn& column = *block->column;
      const std::size_t span = column.span();
      if (span < Tally::kMostComparedRanks) {
        lay_out_buckets(*block, {column.low, column.low, 0});
        if (rows >= tally_.least_sifted_rows() && span < Tally::kMostSiftedRanks) {
          sift(*block);
        } else {
          add_parts(*block, parts);
        }
        continue;
      }
      if (rows <= Tally::kMostRowsToSort && span <= kMostSortedSpan) {
        if (tagged.count == 0) tagged = tally_.tag(rows_, arena_);
        if (tagged.tags != nullptr) {
          sorted.add(sort_rows(*block, tagged, arena_));
          allocate(*block, block->size);
          continue;
        }
      }
      const int shift = tally_.bucket_shift(rows, span);
      const std::int32_t pivot = shift > 0 ? common_rank(column, rows) : column.low;
      lay_out_buckets(*block, {column.low, pivot, shift});
      bucketed.add(block);
    }
    compare(parts);
    sorted.run([&](auto n, auto* some) { tally_.template sweep<n()>(tagged, some, base_); });
    bucketed.run(
        [&](auto n, auto* some) { tally_.template scatter<n()>(rows_, some, base_, arena_); });
  }

  /// A threshold for each row. With gaps the last one is `high`, which tells their sums.
  void lay_out_rows(Block<Sum>& block) {
    const RankColumn& column = *block.column;
    const std::size_t rows = rows_.count;
    block.buckets.shift = 0;
    block.thresholds = column.ranks;
    allocate(block, column.has_missing ? rows + 1 : rows);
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
    auto* const thresholds = arena_.take<std::int32_t>(padded(size));
    block.buckets = grid;
    block.thresholds = thresholds;
    allocate(block, size);
    Words numbers = lane_numbers<Words>();
    for (std::size_t i = 0; i < size; i += kIntLanes, numbers += kIntLanes) {
      const Words steps = (numbers << grid.shift) + grid.origin();
      const Words edges = numbers < grid.below ? steps + grid.mask() : steps;
      store(thresholds + i, lane_min(edges, splat<Words>(high)));
    }
  }

  /// Leaves room to write a whole vector from any threshold.
  [[gnu::always_inline]] void allocate(Block<Sum>& block, std::size_t size) {
    const std::size_t stride = padded(size) + kPadding;
    const std::size_t sums = tally_.statistics() * stride + kPadding;
    double* const room = arena_.take<double>(stride + sums * sizeof(Sum) / sizeof(double));
    block.size = size;
    block.stride = stride;
    block.gains = room + kPadding / 2;
    block.sums = reinterpret_cast<Sum*>(room + stride) + kPadding;
  }

  static void add_parts(const Block<Sum>& block, Queue<Part>& parts) {
    for (std::size_t first = 0, size = block.size; first < size; first += kLanes<Sums>) {
      parts.add({block.column->ranks, block.thresholds + first, block.sums + first, block.stride});
    }
  }

  [[gnu::always_inline]] void compare(const Queue<Part>& parts) const {
    parts.run([&](auto n, auto* some) { tally_.template compare<n()>(rows_, some, base_); });
  }

  void sift(const Block<Sum>& block) const {
    // The last threshold sends the whole node left, unless there are gaps or this is only a slice.
    const bool whole_node = rows_.count == tally_.rows().count && !block.column->has_missing;
    const std::size_t size = block.size - static_cast<std::size_t>(whole_node);
    for (std::size_t i = 0; i < size; ++i) tally_.sift(rows_, block, i, base_);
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

  const Tally& tally_;
  const Rows& rows_;
  const Sum* base_;
  Arena& arena_;
};
