// Takes a stripe of rows through a TreeTop, with one row in each lane.

/// `open & kept` in the lanes where `cell > key`, and `open` in the others.
inline Words rule_out(Words open, Words cell, Words key, Words kept) {
#if URWALD_VECTOR_BYTES == 64
  const auto right = _mm512_cmplt_epu32_mask(__m512i(key), __m512i(cell));
  return Words(_mm512_mask_and_epi32(__m512i(open), right, __m512i(open), __m512i(kept)));
#else
  return open & (kept | Words(cell <= key));
#endif
}

/// The position of each lane's lowest set bit, read from the exponent of that bit as a float.
inline Words lowest_bit(Words bits) {
  return (Words(__builtin_convertvector(Ints(bits & -bits), Floats)) >> 23 & 0xFF) - 127;
}

/// Writes the exit that each row from `first` on takes, or kInDoubt if keys could not decide it.
template <bool kGaps, bool kRounded>
void pass_top(const TreeTop& top, const KeyBlock& block, std::size_t first, std::uint32_t* exits) {
  constexpr std::size_t kVectors = 4;
  for (std::size_t done = 0; done < KeyBlock::kStripeRows; done += kVectors * kIntLanes) {
    std::array<const Key*, kVectors> rows;
    std::array<Words, kVectors> open;
    std::array<Words, kVectors> nearest;  // 0 once a key was one above a threshold's.
    URWALD_UNROLL
    for (std::size_t v = 0; v < kVectors; ++v) {
      rows[v] = block.keys() + block.place(first + done + v * kIntLanes);
      open[v] = nearest[v] = ~Words{};
    }
    for (const TreeTop::Test& test : top.tests) {
      // Adding 1 to both sides wraps a gap round to the lowest key.
      const Key wrap = kGaps ? test.missing_left : 0;
      const auto key = splat<Words>(test.key + wrap);
      const auto kept = splat<Words>(test.kept);
      const std::size_t line = test.slot * KeyBlock::kTileRows;
      URWALD_UNROLL
      for (std::size_t v = 0; v < kVectors; ++v) {
        const Words cell = load<Words>(rows[v] + line) + wrap;
        open[v] = rule_out(open[v], cell, key, kept);
        if (kRounded) nearest[v] = lane_min(nearest[v], cell ^ (key + 1));
      }
    }
    URWALD_UNROLL
    for (std::size_t v = 0; v < kVectors; ++v) {
      store(exits + done + v * kIntLanes,
            nearest[v] == 0 ? splat<Words>(TreeTop::kInDoubt) : lowest_bit(open[v]));
    }
  }
}
