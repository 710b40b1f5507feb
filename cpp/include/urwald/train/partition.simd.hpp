/// How a cut divides a node.
struct Division {
  std::int32_t below;  ///< The greatest rank on the left.
  std::int32_t above;  ///< The least on the right: kMissingRank if only gaps are there.
  bool left_moved;     ///< Whether the left child is the smaller.
};

/// Splits a node's rows, keeping their order. The larger child stays where its parent was and the
/// smaller moves out, so the frames of a whole tree take at most twice the root's room.
class Partitioner {
 public:
  explicit Partitioner(const PlaneLayout& layout) : layout_(layout) {}

  Division divide(Frame& frame, const RankColumn& column, std::int32_t rank, bool missing_left,
                  Frame& smaller) {
    const std::size_t count = frame.count;
    std::uint16_t* const rights = sides_.reserve(count / kIntLanes + 1);
    const Ints cut = splat<Ints>(rank);
    const Ints left_above = splat<Ints>(missing_left ? kMissingRank - 1 : kMissingRank);
    Ints below{};
    Ints beyond = splat<Ints>(kMissingRank);
    std::size_t right_count = 0;
    for (std::size_t i = 0; i < count; i += kIntLanes) {
      const Ints ranks = load<Ints>(column.ranks + i);
      const LaneBits right = above(ranks, cut) & ~above(ranks, left_above) & first_lanes(count - i);
      rights[i / kIntLanes] = static_cast<std::uint16_t>(right);
      right_count += count_lanes(right);
      below = ranks > cut ? below : lane_max(below, ranks);
      beyond = ranks > cut ? lane_min(beyond, ranks) : beyond;
    }
    const bool left_moved = count - right_count <= right_count;
    smaller.allocate(left_moved ? count - right_count : right_count, layout_);
    move(frame, rights, left_moved ? ~LaneBits{0} : 0, smaller);
    frame.count -= smaller.count;
    return {fold<Fold::max>(below), fold<Fold::min>(beyond), left_moved};
  }

 private:
  void move(const Frame& frame, const std::uint16_t* sides, LaneBits flip, Frame& smaller) const {
    const std::size_t count = frame.count;
    const std::size_t stride = frame.stride;
    const std::size_t smaller_stride = smaller.stride;
    const std::size_t planes = layout_.planes;
    const std::uint32_t* const rows = frame.plane(0);
    std::uint32_t* kept = frame.plane(0);
    std::uint32_t* moved = smaller.plane(0);
    for (std::size_t i = 0; i < count; i += kIntLanes) {
      const LaneBits moving = (sides[i / kIntLanes] ^ flip) & first_lanes(kIntLanes);
      const Compress move_out(moving);
      const Compress close_up(~moving & first_lanes(kIntLanes));
      for (std::size_t p = 0; p < planes; ++p) {
        const Ints words = load<Ints>(rows + p * stride + i);
        close_up(words, kept + p * stride);
        move_out(words, moved + p * smaller_stride);
      }
      moved += count_lanes(moving);
      kept += kIntLanes - count_lanes(moving);
    }
  }

  PlaneLayout layout_;
  Buffer<std::uint16_t> sides_;
};

/// Copies the words of the rows that were drawn, keeping their order.
inline void keep_drawn(Span<const std::uint32_t> draws, const std::uint32_t* words,
                       std::uint32_t* to) {
  for (std::size_t i = 0; i < draws.size(); i += kIntLanes) {
    const LaneBits drawn = above(load<Ints>(&draws[i]), Ints{}) & first_lanes(draws.size() - i);
    const Compress pick(drawn);
    pick(load<Ints>(words + i), to);
    to += count_lanes(drawn);
  }
}
