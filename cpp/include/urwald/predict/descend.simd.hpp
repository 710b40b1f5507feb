// Takes the rows of a KeyBlock down one tree. A few hundred rows are under way at a time, and each
// step is a series of short passes over them: fetch the nodes, fetch the cells, compare. No load in
// a pass waits for another, so their cache misses overlap, and the arithmetic is done in vectors.

#include "urwald/predict/pass_top.simd.hpp"

/// `out[i] = table[indices[i]]` for whole vectors. Plain loads are faster than gather instructions
/// on many processors, so the empty statement keeps the compiler from using those.
template <class T>
inline void fetch(const T* table, const std::uint32_t* indices, std::size_t count, T* out) {
  for (std::size_t first = 0; first < count; first += kIntLanes) {
    URWALD_UNROLL
    for (std::size_t lane = 0; lane < kIntLanes; ++lane) {
      T item = table[indices[first + lane]];
      __asm__("" : "+r"(item));
      out[first + lane] = item;
    }
  }
}

class Descent {
 public:
  static constexpr std::size_t kInFlight = 192;
  static constexpr std::size_t kStripeRows = KeyBlock::kStripeRows;

  Descent(const Tree& tree, const KeyBlock& block)  // NOLINT: the arrays are written before use.
      : tree_(tree), block_(block), packing_(tree.packing()) {}

  std::size_t under_way() const { return count_; }

  /// Starts the stripe of rows from `first` on, below the top of the tree.
  void enter_stripe(std::size_t first) {
    const auto pass = block_.has_gaps()
                          ? (block_.rounded() ? pass_top<true, true> : pass_top<true, false>)
                          : (block_.rounded() ? pass_top<false, true> : pass_top<false, false>);
    pass(tree_.top(), block_, first, cells_.data());
    for (std::size_t i = 0; i < kStripeRows; i += kIntLanes) {
      store(&rows_[count_ + i], lane_numbers<Words>() + static_cast<std::uint32_t>(first + i));
    }
    fetch(tree_.top().exits.data(), cells_.data(), kStripeRows, &nodes_[count_]);
    count_ += std::min(kStripeRows, block_.count() - first);
    expect_after(first + kStripeRows - 1);
  }

  /// Starts up to a stripe's worth of ascending rows at the root.
  void enter_rows(const std::uint32_t* rows, std::size_t count) {
    std::copy_n(rows, count, &rows_[count_]);
    std::fill_n(&nodes_[count_], kStripeRows, 0);
    count_ += count;
    expect_after(rows[count - 1]);
  }

  /// Moves each row to a child; a row in a leaf gets that leaf's word in `leaves` instead.
  void step(Word* leaves) {
    store(&nodes_[count_], Words{});
    store(&rows_[count_], Words{});
    fetch(packing_.words, nodes_.data(), count_, words_.data());
    locate_cells();
    fetch(block_.keys(), cells_.data(), count_, cells_.data());
    const std::size_t arrived = compare();
    const Word* words = packing_.words;
    for (std::size_t i = 0; i < arrived; ++i) leaves[arrived_rows_[i]] = words[arrived_nodes_[i]];
  }

 private:
  template <class T>
  using Row = std::array<T, kInFlight + kStripeRows + kIntLanes>;

  /// The upper or the lower halves of a vector's worth of words.
  template <bool kUpper>
  Words halves(std::size_t first) const {
    constexpr int kFirst = kUpper == (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__) ? 1 : 0;
    return shuffled<Alternate<kFirst>>(load<Words>(&words_[first]),
                                       load<Words>(&words_[first + kIntLanes / 2]));
  }

  /// Has the keys of the next rows brought into the cache, a few at each step, unless a row has so
  /// many that most would go unread.
  void expect_after(std::size_t row) {
    constexpr std::size_t kMostSlots = 128;
    if (block_.tile_keys() > kMostSlots * KeyBlock::kTileRows) return;
    const std::size_t next = row / kStripeRows * kStripeRows + kStripeRows;
    ahead_ = std::max(ahead_, block_.place(next));
    horizon_ = block_.place(std::min(next + 2 * kStripeRows, block_.count()));
  }

  void locate_cells() {
    constexpr std::uint32_t kTileRows = KeyBlock::kTileRows;
    const bool wide = packing_.wide_slots != nullptr;
    if (wide) fetch(packing_.wide_slots, nodes_.data(), count_, cells_.data());
    const unsigned shift = packing_.slot_shift() - 32;
    const auto tile_keys = static_cast<std::uint32_t>(block_.tile_keys());
    const Key* ahead = block_.keys() + ahead_;
    const Key* const horizon = block_.keys() + horizon_;
    for (std::size_t i = 0, count = count_; i < count; i += kIntLanes) {
      const Words slots = wide ? load<Words>(&cells_[i]) : halves<true>(i) >> shift;
      const auto rows = load<Words>(&rows_[i]);
      store(&cells_[i], rows / kTileRows * tile_keys + rows % kTileRows + slots * kTileRows);
      if (horizon - ahead < static_cast<std::ptrdiff_t>(kIntLanes / 2 * kTileRows)) continue;
      URWALD_UNROLL
      for (std::size_t line = 0; line < kIntLanes / 2; ++line, ahead += kTileRows) {
        __builtin_prefetch(ahead);
      }
    }
    ahead_ = ahead - block_.keys();
  }

  /// Returns how many rows were in a leaf; they leave the rows under way.
  std::size_t compare() {
    const unsigned child_bits = packing_.child_bits;
    const bool rounded = block_.rounded();
    std::size_t kept = 0;
    std::size_t arrived = 0;
    for (std::size_t i = 0, count = count_; i < count; i += kIntLanes) {
      const Words upper = halves<true>(i);
      const Words wrap = upper >> child_bits & 1;  // As in pass_top.
      const Words key = ~halves<false>(i) + wrap;
      const Words cell = load<Words>(&cells_[i]) + wrap;
      const auto nodes = load<Ints>(&nodes_[i]);
      const auto rows = load<Ints>(&rows_[i]);
      Ints children = Ints(upper & ((1U << child_bits) - 1));
      const LaneBits present = first_lanes(count - i);
      const LaneBits moving = above(children, nodes) & present;
      children -= cell > key;
      if (rounded) {
        const LaneBits in_doubt = above(Ints{}, cell == key + 1) & moving;
        if (__builtin_expect(in_doubt != 0, 0)) children = decide(i, in_doubt, children);
      }
      const Compress keep(moving);
      keep(children, &nodes_[kept]);
      keep(rows, &rows_[kept]);
      kept += count_lanes(moving);
      const Compress retire(present ^ moving);
      retire(nodes, &arrived_nodes_[arrived]);
      retire(rows, &arrived_rows_[arrived]);
      arrived += count_lanes(present ^ moving);
    }
    count_ = kept;
    return arrived;
  }

  /// The steps that keys could not decide.
  [[gnu::noinline]] Ints decide(std::size_t first, LaneBits lanes, Ints children) const {
    for (; lanes != 0; lanes &= lanes - 1) {
      const int lane = __builtin_ctz(lanes);
      const NodeId split = nodes_[first + lane];
      const double cell = block_.cell(rows_[first + lane], tree_.feature(split));
      children[lane] = static_cast<std::int32_t>(tree_.child(split, cell));
    }
    return children;
  }

  alignas(kCacheLine) Row<NodeId> nodes_;
  alignas(kCacheLine) Row<std::uint32_t> rows_;
  alignas(kCacheLine) Row<Word> words_;
  alignas(kCacheLine) Row<Key> cells_;  ///< Their places in the block, and then their keys.
  Row<NodeId> arrived_nodes_;
  Row<std::uint32_t> arrived_rows_;
  const Tree& tree_;
  const KeyBlock& block_;
  Packing packing_;
  std::size_t count_ = 0;
  std::size_t ahead_ = 0;  ///< The keys from here to the horizon are yet to be prefetched.
  std::size_t horizon_ = 0;
};

/// Writes the word of each row's leaf to `leaves[row]`, for `subset`, or for all rows if it is
/// null.
inline void descend(const Tree& tree, const KeyBlock& block,
                    const Span<const std::uint32_t>* subset, const Worker* worker, Word* leaves) {
  constexpr std::size_t kStepsPerPoll = 8192;
  std::size_t steps = 0;
  Descent descent(tree, block);
  const std::size_t count = subset != nullptr ? subset->size() : block.count();
  for (std::size_t first = 0; first < count || descent.under_way() > 0;) {
    for (; first < count && descent.under_way() < Descent::kInFlight;
         first += Descent::kStripeRows) {
      if (subset == nullptr) {
        descent.enter_stripe(first);
      } else {
        descent.enter_rows(subset->data() + first, std::min(Descent::kStripeRows, count - first));
      }
    }
    descent.step(leaves);
    if (++steps % kStepsPerPoll == 0 && worker != nullptr) worker->poll();
  }
}
