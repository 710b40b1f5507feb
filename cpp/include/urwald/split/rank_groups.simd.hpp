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
  const auto size = static_cast<std::int32_t>(rows);
  Ints last{};
  for (std::size_t first = 0; first < rows; first += kIntLanes) {
    const Ints own = load<Ints>(ranks + first);
    Ints below[4] = {};
    for (std::size_t i = 0; i < rows; i += 4) {  // The padding is below no rank.
      URWALD_UNROLL for (std::size_t k = 0; k < 4; ++k) {
        below[k] = own > ranks[i + k] ? below[k] + 1 : below[k];
      }
    }
    const Ints group = (below[0] + below[1]) + (below[2] + below[3]);
    store(of_row + first, group);
    last = lane_numbers<Ints>() < size - static_cast<std::int32_t>(first) ? lane_max(last, group)
                                                                          : last;
  }
  groups.size = fold<Fold::max>(last) + 1;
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
  URWALD_PRAGMA(GCC unroll 4)
  for (std::size_t w = 0; w < words; ++w) {
    below[w] = distinct;
    distinct += __builtin_popcountll(bitmap[w]);
  }
  URWALD_PRAGMA(GCC unroll 2)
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
}

/// `group_cost` is the work that the caller does for a group, in units of that for a row.
inline void group_rows(const RankColumn& column, std::size_t rows, std::size_t group_cost,
                       RankGroups& groups) {
  constexpr std::size_t kMostCountedRows = 192;
  const std::int32_t span = column.high - column.low + 1;
  groups.of_row.reserve(padded(rows));
  groups.by_offset = span * group_cost <= 2 * rows;
  if (groups.by_offset) {
    group_by_offset(column, rows, span, groups.of_row.data());
    groups.size = span + (column.has_missing ? 1 : 0);
  } else if (rows <= kMostCountedRows && static_cast<std::size_t>(span) > 4 * rows) {
    group_by_counting(column, rows, groups);
  } else {
    group_by_bitmap(column, rows, span, groups);
  }
}
