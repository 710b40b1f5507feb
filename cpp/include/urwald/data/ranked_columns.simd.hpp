// Ranks as planes of bytes, in loops of whole chunks that the compiler vectorises.

/// Writes byte `byte` of each rank + 1.
inline void take_byte(const std::int32_t* __restrict ranks, std::size_t chunks, std::size_t byte,
                      std::uint8_t* __restrict plane) {
  const auto shift = static_cast<int>(8 * byte);
  for (std::size_t c = 0; c < chunks; ++c, plane += kRankChunk, ranks += kRankChunk) {
    for (std::size_t i = 0; i < kRankChunk; ++i) {
      plane[i] = static_cast<std::uint8_t>((static_cast<std::uint32_t>(ranks[i]) + 1) >> shift);
    }
  }
}

/// The reverse, for bytes 0, 1, ... in turn.
inline void put_byte(const std::uint8_t* __restrict plane, std::size_t chunks, std::size_t byte,
                     std::int32_t* __restrict ranks) {
  const auto shift = static_cast<int>(8 * byte);
  const std::int32_t first = byte == 0 ? -1 : 0;
  for (std::size_t c = 0; c < chunks; ++c, plane += kRankChunk, ranks += kRankChunk) {
    for (std::size_t i = 0; i < kRankChunk; ++i) {
      ranks[i] = (ranks[i] | first) + (std::int32_t{plane[i]} << shift);
    }
  }
}
