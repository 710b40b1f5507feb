// Some of a column's rows: those of a few buckets, or those that differ from most.

/// A rank that many of a column's rows share, going by a sample; `low` if none seems to be.
inline std::int32_t common_rank(const RankColumn& column, std::size_t rows) {
  const std::size_t step = (rows - kPadding) / 3;
  const std::int32_t* const sample = column.ranks + step;
  LaneBits once = 0;
  LaneBits twice = 0;
  for (std::size_t i = 0; i < kPadding; i += kIntLanes) {
    const Ints own = load<Ints>(sample + i);
    const LaneBits present = above(splat<Ints>(kMissingRank), own);
    const LaneBits a = equal(own, load<Ints>(sample + i - step));
    const LaneBits b = equal(own, load<Ints>(sample + i + step));
    const LaneBits c = equal(own, load<Ints>(sample + i + 2 * step));
    once |= (present & (a | b | c)) << i;
    twice |= (present & ((a & b) | (c & (a | b)))) << i;
  }
  return once == 0 ? column.low : sample[__builtin_ctz(twice != 0 ? twice : once)];
}

/// Whether four in five of a column's rows have this rank, going by a sample.
inline bool nearly_all_have(std::int32_t rank, const RankColumn& column, std::size_t rows) {
  constexpr std::size_t kSamples = 4;
  std::size_t same = 0;
  for (std::size_t sample = 0; sample < kSamples; ++sample) {
    const std::int32_t* const ranks = column.ranks + rows / kSamples * sample;
    for (std::size_t i = 0; i < kPadding; i += kIntLanes) {
      same += count_lanes(equal(load<Ints>(ranks + i), splat<Ints>(rank)));
    }
  }
  return 5 * same >= 4 * kSamples * kPadding;
}

/// The rows of a node whose ranks are from `low` to `high`, or if `outside` are not, as entries.
inline RankColumn pick_rows(const RankColumn& column, std::size_t rows, std::int32_t low,
                            std::int32_t high, bool outside, Arena& arena) {
  const bool sparse = !column.places.empty();
  const std::size_t size = low > high ? 0 : (sparse ? column.places.size() : rows);
  auto* const picked = arena.take<std::int32_t>(size + kPadding);
  const Ints below = splat<Ints>(low - 1);
  const Ints top = splat<Ints>(high);
  const LaneBits flip = outside ? ~LaneBits{0} : 0;
  const std::int32_t* const all = column.ranks;
  Ints places = lane_numbers<Ints>();
  std::size_t count = 0;
  for (std::size_t i = 0; i < size; i += kIntLanes, places += kIntLanes) {
    const Ints ranks = load<Ints>(all + i);
    const LaneBits chosen =
        ((above(ranks, below) & ~above(ranks, top)) ^ flip) & first_lanes(size - i);
    const Compress pick(chosen);
    pick(places, picked + count);
    count += count_lanes(chosen);
  }
  auto* const ranks = arena.take<std::int32_t>(count + kPadding);
  for (std::size_t i = 0; i < count; ++i) ranks[i] = all[picked[i]];
  std::fill_n(ranks + count, kPadding, kMissingRank);
  for (std::size_t i = 0; sparse && i < count; ++i) picked[i] = column.places[picked[i]];
  RankColumn entries = column;
  entries.ranks = ranks;
  entries.places = {picked, count};
  return entries;
}
