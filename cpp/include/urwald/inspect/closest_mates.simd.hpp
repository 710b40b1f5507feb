/// Writes for each part how many of the nodes have it, and returns those that `least` or more have.
inline std::uint32_t count_parts(Span<const TrieNode*> nodes, std::int32_t least,
                                 std::int32_t* counts) {
  constexpr std::size_t kVectors = TrieNode::kFan / kIntLanes;
  const Words bits = 1U << lane_numbers<Words>();
  std::array<Ints, kVectors> sums{};
  for (const TrieNode* node : nodes) {
    const auto parts = splat<Words>(node->parts);
    URWALD_UNROLL
    for (std::size_t v = 0; v < kVectors; ++v) {
      sums[v] = (parts & bits << (v * kIntLanes)) != 0 ? sums[v] + 1 : sums[v];
    }
  }
  std::uint32_t enough = 0;
  URWALD_UNROLL
  for (std::size_t v = 0; v < kVectors; ++v) {
    store(counts + v * kIntLanes, sums[v]);
    enough |= above(sums[v], splat<Ints>(least - 1)) << (v * kIntLanes);
  }
  return enough;
}

/// Writes the nodes of one part, and returns their number. One more may be overwritten.
inline std::size_t enter_part(Span<const TrieNode*> nodes, unsigned part, const TrieNode** below) {
  const std::uint32_t earlier = (1U << part) - 1;
  std::size_t count = 0;
  for (const TrieNode* node : nodes) {
    const std::uint32_t has = node->parts >> part & 1;
    below[count] = node + ((node->ahead + __builtin_popcount(node->parts & earlier)) & -has);
    count += has;
  }
  return count;
}
