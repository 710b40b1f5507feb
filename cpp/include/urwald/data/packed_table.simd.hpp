/// Adds one feature to a block of rows, whose words are arrays that lie `stride` apart.
inline void add_field(Span<const std::int32_t> ranks, Field field, std::uint32_t* words,
                      std::size_t stride) {
  const unsigned shift = field.byte % 4 * 8 + field.shift;
  const bool straddles = (std::uint64_t{field.mask} << shift >> 32) != 0;
  std::uint32_t* const low = words + field.byte / 4 * stride;
  for (std::size_t i = 0; i < ranks.size(); i += kIntLanes) {
    const Words codes = load<Words>(&ranks[i]) + field.bias;
    store(low + i, load<Words>(low + i) | codes << shift);
    if (straddles) store(low + stride + i, load<Words>(low + stride + i) | codes >> (32 - shift));
  }
}
