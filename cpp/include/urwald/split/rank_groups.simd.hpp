// Three ways to number the ranks of a node. Which one is taken depends on the node alone, never on
// the instruction set, since it decides the order in which sums are rounded.

/// Each rank's distance from the lowest; `span` for a gap.
inline void group_by_offset(const RankColumn& column, std::size_t rows, std::int32_t span,
                            std::int32_t* offsets) {
  const std::int32_t* const ranks = column.ranks;
  const std::int32_t low = column.low;
  for (std::size_t i = 0; i < rows; i += kIntLanes) {
    store(offsets + i, lane_min(load<Ints>(ranks + i) - low, splat<Ints>(span)));
  }
}

/// For a few rows: a row's group is the number of rows below it.
inline void group_by_counting(const RankColumn& column, std::size_t rows, RankGroups& groups) {
  const std::int32_t* const ranks = column.ranks;
  std::int32_t* const of_row = groups.of_row.data();
  std::int32_t* const by_group = groups.ranks.reserve(padded(rows));
  for (std::size_t first = 0; first < rows; first += kIntLanes) {
    const Ints own = load<Ints>(ranks + first);
    Ints even{};
    Ints odd{};
    for (std::size_t i = 0; i < rows; i += 2) {  // The padding is below no rank.
      even = own > ranks[i] ? even + 1 : even;
      odd = own > ranks[i + 1] ? odd + 1 : odd;
    }
    store(of_row + first, even + odd);
    store(by_group + first, splat<Ints>(-1));
  }
  std::int32_t last = 0;
  for (std::size_t i = 0; i < rows; ++i) {
    by_group[of_row[i]] = ranks[i];
    last = std::max(last, of_row[i]);
  }
  groups.size = last + 1;
}

/// Replaces keys below `span` by their places among the distinct keys, and returns how many those
/// are: a key's place is the number of bits below its own in a bitmap of them all.
inline std::size_t renumber(std::int32_t* keys, std::size_t rows, std::size_t span,
                            RankGroups& groups) {
  const std::size_t words = span / 64 + 1;
  std::uint64_t* const bitmap = groups.bitmap.reserve(words);
  std::int32_t* const below = groups.below.reserve(words);
  std::fill_n(bitmap, words, 0);
  for (std::size_t i = 0; i < rows; ++i) bitmap[keys[i] >> 6] |= std::uint64_t{1} << (keys[i] & 63);
  std::int32_t distinct = 0;
  for (std::size_t w = 0; w < words; ++w) {
    below[w] = distinct;
    distinct += __builtin_popcountll(bitmap[w]);
  }
  for (std::size_t i = 0; i < rows; ++i) {
    const std::uint64_t lower_bits = (std::uint64_t{1} << (keys[i] & 63)) - 1;
    keys[i] = below[keys[i] >> 6] + __builtin_popcountll(bitmap[keys[i] >> 6] & lower_bits);
  }
  return distinct;
}

/// A bitmap that would be mostly empty is avoided by renumbering the leading bits of the ranks
/// first, and appending six more bits at a time to the result.
inline void group_by_bitmap(const RankColumn& column, std::size_t rows, std::int32_t span,
                            RankGroups& groups) {
  const std::int32_t* const ranks = column.ranks;
  const std::int32_t low = column.low;
  std::int32_t* const keys = groups.of_row.data();
  int shift = 0;
  while (static_cast<std::size_t>(span >> shift) / 64 > 3 * rows) shift += 6;
  for (std::size_t i = 0; i < rows; i += kIntLanes) {
    store(keys + i, lane_min(load<Ints>(ranks + i) - low, splat<Ints>(span)) >> shift);
  }
  groups.size = renumber(keys, rows, (span >> shift) + std::size_t{1}, groups);
  while (shift > 0) {
    shift -= 6;
    for (std::size_t i = 0; i < rows; i += kIntLanes) {
      const Ints offsets = lane_min(load<Ints>(ranks + i) - low, splat<Ints>(span));
      store(keys + i, load<Words>(keys + i) << 6 | Words(offsets >> shift & 63));
    }
    groups.size = renumber(keys, rows, groups.size * 64, groups);
  }
  std::int32_t* const by_group = groups.ranks.reserve(groups.size);
  for (std::size_t i = 0; i < rows; ++i) by_group[keys[i]] = ranks[i];
}

/// `group_cost` is the work that the caller does for a group, in units of that for a row.
inline void group_rows(const RankColumn& column, std::size_t rows, std::size_t group_cost,
                       RankGroups& groups) {
  constexpr std::size_t kMostCountedRows = 96;
  const std::int32_t span = column.high - column.low + 1;
  groups.of_row.reserve(padded(rows));
  if (span * group_cost <= 2 * rows) {
    group_by_offset(column, rows, span, groups.of_row.data());
    groups.size = span + (column.has_missing ? 1 : 0);
    std::int32_t* const by_group = groups.ranks.reserve(span + std::size_t{1});
    for (std::int32_t g = 0; g < span; ++g) by_group[g] = column.low + g;
    by_group[span] = kMissingRank;
  } else if (rows <= kMostCountedRows && static_cast<std::size_t>(span) > 4 * rows) {
    group_by_counting(column, rows, groups);
  } else {
    group_by_bitmap(column, rows, span, groups);
  }
}
