// A record is four statistics side by side, so that a row is added to them in one step.

inline constexpr std::size_t kRecordSize = 4;

/// A record, or as much of one as a vector holds.
using Record = Vector<double, (URWALD_VECTOR_BYTES < 32 ? 16 : 32)>;

/// Writes a record for each lane.
inline void store_records(double* to, Doubles a, Doubles b, Doubles c, Doubles d) {
  const Doubles ac[] = {shuffled<Zipped<0>>(a, c), shuffled<Zipped<1>>(a, c)};
  const Doubles bd[] = {shuffled<Zipped<0>>(b, d), shuffled<Zipped<1>>(b, d)};
  URWALD_UNROLL for (std::size_t half = 0; half < 2; ++half, to += 2 * kDoubleLanes) {
    store(to, shuffled<Zipped<0>>(ac[half], bd[half]));
    store(to + kDoubleLanes, shuffled<Zipped<1>>(ac[half], bd[half]));
  }
}

/// From a record for each threshold to the block's array for each of the first `statistics`.
inline void transpose(const double* from, std::size_t statistics, const Block<double>& block) {
  double* const to = block.left(0);
  const std::size_t stride = block.stride;
  for (std::size_t i = 0, size = block.size; i < size; i += kDoubleLanes) {
    Doubles v[kRecordSize];
    URWALD_UNROLL for (Doubles& part : v) part =
        load<Doubles>(std::exchange(from, from + kDoubleLanes));
    const Doubles even[] = {shuffled<Alternate<0>>(v[0], v[1]), shuffled<Alternate<0>>(v[2], v[3])};
    const Doubles odd[] = {shuffled<Alternate<1>>(v[0], v[1]), shuffled<Alternate<1>>(v[2], v[3])};
    store(to + i, shuffled<Alternate<0>>(even[0], even[1]));
    if (statistics > 1) store(to + stride + i, shuffled<Alternate<0>>(odd[0], odd[1]));
    if (statistics > 2) store(to + 2 * stride + i, shuffled<Alternate<1>>(even[0], even[1]));
    if (statistics > 3) store(to + 3 * stride + i, shuffled<Alternate<1>>(odd[0], odd[1]));
  }
}

/// Tags row i with i + 1, and leaves the records of those tags to the caller.
inline TaggedRows tag_by_place(std::size_t rows, Arena& arena) {
  auto* const tags = arena.take<std::int32_t>(padded(rows));
  for (std::size_t i = 0; i < rows; i += kIntLanes) {
    store(tags + i, lane_numbers<Ints>() + static_cast<std::int32_t>(i + 1));
  }
  // The first row's record starts a cache line.
  double* const records = arena.take<double>(kRecordSize * (padded(rows) + 2)) + kRecordSize;
  std::fill_n(records, kRecordSize, 0);
  return {rows, tags, records};
}

/// Fills in the first `statistics` of sorted blocks, by adding up records in the keys' order.
template <std::size_t N>
inline void sweep_records(const TaggedRows& rows, const Sorted<double>* blocks, const double* base,
                          std::size_t statistics) {
  // By place in the order: where its record is, and where the sums of its rank go.
  alignas(kCacheLine) std::uint32_t from[N][kMostSortedRows];
  alignas(kCacheLine) std::uint32_t to[N][kMostSortedRows];
  alignas(kCacheLine) double sums[N][kRecordSize * (kMostSortedRows + kDoubleLanes)];
  const std::size_t count = rows.count;
  for (std::size_t b = 0; b < N; ++b) {
    const Ints* const keys = blocks[b].keys;
    Ints earlier{};
    for (std::size_t i = 0; i < count; i += kIntLanes) {
      const Ints step = in_lanes(blocks[b].ends[i / kIntLanes], splat<Ints>(kRecordSize));
      const Ints steps = running_sum(step);
      store(from[b] + i, (Words(keys[i / kIntLanes]) & kTagMask) * kRecordSize);
      store(to[b] + i, earlier + (steps - step));
      earlier += shuffled<Last>(steps, steps);
    }
  }
  for (std::size_t s = 0; s < kRecordSize; s += kLanes<Record>) {
    const double* const records = rows.records + s;
    Record sum[N];
    URWALD_UNROLL for (Record& own : sum) own = load<Record>(base + s);
    for (std::size_t i = 0; i < count; ++i) {
      URWALD_UNROLL for (std::size_t b = 0; b < N; ++b) {
        store(sums[b] + s + to[b][i], sum[b] += load<Record>(records + from[b][i]));
      }
    }
    URWALD_UNROLL for (std::size_t b = 0; b < N; ++b) {
      double* const padding = sums[b] + s + kRecordSize * blocks[b].block->size;
      URWALD_UNROLL for (std::size_t i = 0; i < kDoubleLanes - 1; ++i) {
        store(padding + kRecordSize * i, sum[b]);
      }
    }
  }
  for (std::size_t b = 0; b < N; ++b) transpose(sums[b], statistics, *blocks[b].block);
}
