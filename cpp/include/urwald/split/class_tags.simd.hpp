// Sorted rows whose weights are small whole numbers. A tag holds a row's class and weight, so the
// sums come from the keys alone.

inline constexpr std::uint32_t kWeightsInTag = 32;
inline constexpr std::size_t kMostTaggedClasses = (kTagMask + 1) / kWeightsInTag;

/// `starts` has the first row of each class.
inline TaggedRows tag_by_class(Span<const std::int32_t> weights, Span<const std::uint32_t> starts,
                               Arena& arena) {
  auto* const tags = arena.take<std::int32_t>(padded(weights.size()));
  LaneBits heavy = 0;
  for (std::size_t i = 0; i < weights.size(); i += kIntLanes) {
    const Ints places = lane_numbers<Ints>() + static_cast<std::int32_t>(i);
    const Ints weight = load<Ints>(&weights[i]);
    heavy |= above(weight, splat<Ints>(kWeightsInTag - 1)) & first_lanes(weights.size() - i);
    Words tag = Words(weight);
    for (std::size_t k = 1; k < starts.size(); ++k) {
      tag = places >= static_cast<std::int32_t>(starts[k]) ? tag + kWeightsInTag : tag;
    }
    store(tags + i, tag);
  }
  return {weights.size(), heavy == 0 ? tags : nullptr};
}

/// Fills in the weight of each class, and then if `counted` the number of rows. Two of these
/// statistics are added up at once, in the halves of a lane.
inline void sweep_classes(const Sorted<std::int32_t>& sorted, std::size_t rows, std::size_t classes,
                          bool counted, const std::int32_t* base) {
  static_assert(kMostSortedRows * kWeightsInTag < 1 << 15);
  const Block<std::int32_t>& block = *sorted.block;
  const Ints* const keys = sorted.keys;
  const LaneBits* const ends = sorted.ends;
  const std::size_t statistics = classes + static_cast<std::size_t>(counted);
  for (std::size_t s = 0; s < statistics; s += 2) {
    const auto first_tag = static_cast<std::uint32_t>(s * kWeightsInTag);
    const Ints count = splat<Ints>(counted && classes < s + 2 ? 1 << 16 * (classes - s) : 0);
    const Ints bases[] = {splat<Ints>(base[s]), splat<Ints>(s + 1 < statistics ? base[s + 1] : 0)};
    // A lone statistic overwrites the half that nothing is in.
    std::int32_t* const lower = block.left(s);
    std::int32_t* const upper = s + 1 < statistics ? block.left(s + 1) : lower;
    Ints carry{};
    std::size_t size = 0;
    for (std::size_t v = 0; v < pieces(rows, kIntLanes); ++v) {
      const Ints tags = keys[v] & kTagMask;
      const Words own = Words(tags) - first_tag;
      const Words weights = own < kWeightsInTag ? own : (own - kWeightsInTag) << 16;
      const Ints amounts = (own < 2 * kWeightsInTag ? Ints(weights) : 0) | (tags != 0 ? count : 0);
      const Ints sums = running_sum(amounts);
      const Compress pick(ends[v]);
      pick(((sums + carry) >> 16) + bases[1], upper + size);
      pick(((sums + carry) & 0xFFFF) + bases[0], lower + size);
      size += count_lanes(ends[v]);
      carry += shuffled<Last>(sums, sums);
    }
    store(upper + size, (carry >> 16) + bases[1]);
    store(lower + size, (carry & 0xFFFF) + bases[0]);
  }
}
