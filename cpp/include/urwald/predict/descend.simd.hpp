// Takes the rows of a KeyBlock down one tree: through the top in vectors, a stripe of rows at a
// time, and from there in scalar steps without branches, on enough rows to hide the cache misses.
// (Vector gathers are slower than these steps.) The template flags are what the block and the tree
// call for: missing cells, cells that were rounded, slots outside the words.

#include "urwald/predict/descend_ops.simd.hpp"

inline constexpr std::size_t kStripeRows = KeyBlock::kStripeRows;
inline constexpr std::size_t kTileRows = KeyBlock::kTileRows;

/// By row of a stripe, the exits that remain, in two halves; none if a comparison was in doubt.
using StripeExits = std::array<std::array<std::uint32_t, kStripeRows>, 2>;

template <bool kGaps, bool kRounded>
inline void pass_top(const TreeTop& top, const Key* const* rows, StripeExits& remaining) {
  constexpr std::size_t kVectors = 4;
  for (std::size_t first = 0; first < kStripeRows; first += kVectors * kIntLanes) {
    std::array<std::array<Words, kVectors>, 2> open;
    std::array<Words, kVectors> nearest;  // 0 once a key was one above a threshold's.
    nearest.fill(~Words{});
    const TreeTop::Test* test = top.tests.data();
#pragma GCC unroll 2
    for (std::size_t half = 0; half < 2; ++half) {
      open[half].fill(~Words{});
      const auto* end = top.tests.data() + (half == 0 ? top.low_tests : top.tests.size());
      for (; test != end; ++test) {
        // Adding 1 to both sides wraps a gap round to the lowest key.
        const Key shift = kGaps ? test->missing_left : 0;
        const auto key = splat<Words>(test->key + shift);
        const auto kept = splat<Words>(~test->ruled_out);
#pragma GCC unroll 4
        for (std::size_t v = 0; v < kVectors; ++v) {
          const Words cell =
              load<Words>(rows[first + v * kIntLanes] + test->slot * kTileRows) + shift;
          open[half][v] = rule_out(open[half][v], cell, key, kept);
          if (kRounded) nearest[v] = lane_min(nearest[v], cell ^ (key + 1));
        }
      }
    }
#pragma GCC unroll 8
    for (std::size_t i = 0; i < 2 * kVectors; ++i) {
      const Words exits = open[i / kVectors][i % kVectors];
      store(&remaining[i / kVectors][first + i % kVectors * kIntLanes],
            kRounded ? (nearest[i % kVectors] == 0 ? Words{} : exits) : exits);
    }
  }
}

/// Advances each cursor a few steps, records where it stands, and keeps those not yet in a leaf.
template <bool kGaps, bool kRounded, bool kWide>
inline std::size_t advance(const Tree& tree, const KeyBlock& block, Cursor* cursors,
                           std::size_t count, Word* leaves) {
  constexpr std::size_t kGroup = 6;
  constexpr std::size_t kSteps = 4;
  const Packing packing = tree.packing();
  const Key* const* rows = block.rows();
  const unsigned shift = packing.slot_shift() - Packing::kZeroBits;
  const auto eighths = [&](std::size_t node, Word word) -> std::size_t {  // Of a line, to the slot.
    return kWide ? std::size_t{packing.wide_slots[node]} << Packing::kZeroBits : word >> shift;
  };
  // The last node is a leaf, and the row after the last is nobody's.
  const Cursor idle{static_cast<NodeId>(tree.size() - 1),
                    static_cast<std::uint32_t>(block.capacity())};
  std::fill_n(cursors + count, kGroup, idle);

  Cursor* kept = cursors;
  for (const Cursor* group = cursors; group < cursors + count; group += kGroup) {
    std::array<std::size_t, kGroup> nodes;
    std::array<const Key*, kGroup> keys;
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kGroup; ++i) {
      nodes[i] = group[i].node;
      keys[i] = rows[group[i].row];
    }
#pragma GCC unroll 16
    for (std::size_t step = 0; step < kSteps; ++step) {
#pragma GCC unroll 16
      for (std::size_t i = 0; i < kGroup; ++i) {
        const Word word = packing.words[nodes[i]];
        const Key cell = keys[i][eighths(nodes[i], word) * (kTileRows / 8)];
        const Key wrap = kGaps ? bit_field(word, 32 + packing.child_bits, 1) : 0;
        const Word sum = word - wrap + static_cast<Key>(cell + wrap);
        if (kRounded && __builtin_expect(static_cast<Key>(sum) == 0, 0)) {
          nodes[i] = exact_child(tree, nodes[i], block, group[i].row);
        } else {
          nodes[i] = bit_field(sum, 32, packing.child_bits);
        }
      }
    }
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kGroup; ++i) {
      const std::uint32_t row = group[i].row;
      const Word word = packing.words[nodes[i]];
      leaves[row] = word;
      *kept = {static_cast<NodeId>(nodes[i]), row};
      kept += eighths(nodes[i], word) != 0;
    }
  }
  return kept - cursors;
}

/// Writes the word of each row's leaf to `leaves[row]`, for `subset`, or for all rows if it is
/// null. `leaves` has room for one more than the block's capacity.
template <bool kGaps, bool kRounded, bool kWide>
void descend(const Tree& tree, const KeyBlock& block, const Span<const std::uint32_t>* subset,
             Word* leaves) {
  constexpr std::size_t kInFlight = 192;
  std::array<Cursor, kInFlight + 2 * kStripeRows> cursors;
  std::size_t count = 0;
  const NodeId* exits = tree.top().exits.data();
  const std::uint32_t* chosen = subset != nullptr ? subset->begin() : nullptr;
  for (std::size_t first = 0; first < block.count() || count > 0;) {
    for (; first < block.count() && count < kInFlight; first += kStripeRows) {
      const std::size_t end = std::min(first + kStripeRows, block.count());
      if (subset != nullptr && (chosen == subset->end() || *chosen >= end)) continue;
      StripeExits remaining;
      pass_top<kGaps, kRounded>(tree.top(), block.rows() + first, remaining);
      const auto start = [&](std::size_t row) {
        const Word open = Word{remaining[1][row - first]} << 32 | remaining[0][row - first];
        cursors[count++] = {kRounded && open == 0 ? 0 : exits[__builtin_ctzll(open)],
                            static_cast<std::uint32_t>(row)};
      };
      if (subset == nullptr) {
        for (std::size_t row = first; row < end; ++row) start(row);
      } else {
        while (chosen != subset->end() && *chosen < end) start(*chosen++);
      }
    }
    count = advance<kGaps, kRounded, kWide>(tree, block, cursors.data(), count, leaves);
  }
}
