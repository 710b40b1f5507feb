#include "urwald/detail/sort.simd.hpp"

// A column's rows in the order of their ranks. A key is a rank's distance from the lowest, and
// below it a tag, from which the tally knows what the row adds to the sums. Tag 0 adds nothing.

inline constexpr int kTagBits = 9;
inline constexpr std::int32_t kTagMask = (1 << kTagBits) - 1;
inline constexpr std::int32_t kNoKey = kMissingRank - kTagMask;  ///< Of a gap, and of the padding.
inline constexpr std::size_t kMostSortedSpan = (kNoKey >> kTagBits) - 1;
inline constexpr std::size_t kMostSortedRows = 256;

/// What a tally's rows add to its sums.
struct TaggedRows {
  std::size_t count = 0;
  const std::int32_t* tags = nullptr;  ///< Null if the rows do not fit tags.
  double* records = nullptr;           ///< By tag, unless the tag is itself the amount.
};

template <class Sum>
struct Sorted {
  const Block<Sum>* block;
  const Ints* keys;
  const LaneBits* ends;  ///< For each vector of keys, the lanes that are the last of their rank.
};

/// Sorts a block's rows, and gives it a threshold for each rank that occurs.
template <class Sum>
inline Sorted<Sum> sort_rows(Block<Sum>& block, const TaggedRows& rows, Arena& arena) {
  const std::int32_t* const ranks = block.column->ranks;
  const std::int32_t* const tags = rows.tags;
  const Ints low = splat<Ints>(block.column->low);
  const std::size_t vectors = pieces(rows.count, kIntLanes);
  Ints* const keys = arena.take<Ints>(vectors + kSortSlack);
  for (std::size_t v = 0; v < vectors; ++v) {
    const Ints rank = load<Ints>(ranks + v * kIntLanes);
    const Ints key = Ints(Words(rank - low) << kTagBits) | load<Ints>(tags + v * kIntLanes);
    keys[v] = rank == kMissingRank ? kNoKey : key;
  }
  URWALD_UNROLL for (std::size_t v = 0; v < kSortSlack; ++v) keys[vectors + v] =
      splat<Ints>(kNoKey);
  sort_keys(keys, vectors);

  auto* const thresholds = arena.take<std::int32_t>(padded(rows.count) + kPadding);
  auto* const ends = arena.take<LaneBits>(vectors);
  std::size_t size = 0;
  for (std::size_t v = 0; v < vectors; ++v) {
    const Ints next = shuffled<Raised<kIntLanes - 1>>(keys[v], keys[v + 1]);
    const LaneBits last = ends[v] = above(next, keys[v] | kTagMask);
    const Compress pick(last);
    pick(Ints(Words(keys[v] >> kTagBits) + Words(low)), thresholds + size);
    size += count_lanes(last);
  }
  store(thresholds + size, splat<Ints>(block.column->high));
  block.size = size;
  block.thresholds = thresholds;
  block.buckets.shift = 0;
  return {&block, keys, ends};
}
