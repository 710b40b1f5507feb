// The sums of many cuts: a histogram over the groups of equal rank, added up from both ends. The
// right side is a sum of its own and no difference, so it cannot go negative.
//
// The groups are dealt into eight runs of consecutive groups, and each lane of an octet follows one
// run. Adding up is then plain vector addition, and rounds alike at every vector width.

/// Some consecutive groups, in the order in which they cross over to the left.
struct GroupSlice {
  std::size_t first;
  std::size_t size;
  bool missing_left;  ///< The last group, that of the gaps, then comes first.

  /// One more than its groups, for the rows beyond them, in whole octets.
  std::size_t places() const { return (size + kOctet) / kOctet * kOctet; }
};

class SweepingSummer {
 public:
  SweepingSummer(const SummedNode& node, CandidateBlock& block) : node_(node), block_(block) {}

  /// Adds the cuts that follow each group of the slice.
  void add(const RankColumn& column, const RankGroups& groups, const GroupSlice& slice) {
    const std::size_t count = slice.places();
    const std::size_t first = block_.take(count, column, slice.missing_left);
    const std::size_t channels = node_.channels();
    name_cuts(column, groups, slice, block_.ranks() + first);
    place_rows(groups, slice);
    for (const Addend& addend : node_.addends()) clear(block_.left(addend.channel) + first, count);
    const std::size_t classes_end =
        node_.by_class() ? channels - (node_.guided() ? 1 : 0) : kFirstStatistic;
    for (std::size_t c = kFirstStatistic; c < classes_end; ++c)
      clear(block_.left(c) + first, count);
    scatter(first);
    for (const Addend& addend : node_.addends()) add_up(addend.channel, first, count);
    for (std::size_t c = kFirstStatistic; c < classes_end; ++c) add_up(c, first, count);
  }

 private:
  static void clear(double* sums, std::size_t count) {
    for (std::size_t i = 0; i < count; i += kDoubleLanes) store(sums + i, Doubles{});
  }

  static void name_cuts(const RankColumn& column, const RankGroups& groups, const GroupSlice& slice,
                        std::int32_t* cuts) {
    const std::size_t steps = slice.places() / kOctet;
    const std::int32_t* const ranks = groups.ranks.data();
    const std::size_t first = slice.first - (slice.missing_left ? 1 : 0);
    const std::size_t size = slice.size;
    for (std::size_t step = 0; step < steps; ++step) {
      URWALD_UNROLL for (std::size_t run = 0; run < kOctet; ++run) {
        const std::size_t g = run * steps + step;
        cuts[step * kOctet + run] = ranks[first + g] | -static_cast<std::int32_t>(g >= size);
      }
    }
    if (!slice.missing_left) return;
    // Empty groups can follow the highest rank, whose cut would leave nothing on the right.
    std::replace(cuts, cuts + slice.places(), column.high, -1);
  }

  /// Rows before the slice join its first group, and rows after it take the place that follows it.
  void place_rows(const RankGroups& groups, const GroupSlice& slice) {
    const std::size_t rows = node_.rows().count;
    const auto steps = static_cast<std::int32_t>(slice.places() / kOctet);
    const auto gaps = static_cast<std::int32_t>(slice.missing_left ? groups.size - 1 : groups.size);
    const auto first = static_cast<std::int32_t>(slice.first - (slice.missing_left ? 1 : 0));
    const auto beyond = splat<Ints>(static_cast<std::int32_t>(slice.size));
    const std::int32_t* const of_row = groups.of_row.data();
    std::int32_t* const places = places_.reserve(rows);
    for (std::size_t i = 0; i < rows; i += kIntLanes) {
      const Ints group = load<Ints>(of_row + i);
      Ints step = group == gaps ? 0 : lane_min(lane_max(group, splat<Ints>(first)) - first, beyond);
      Ints run{};
      URWALD_UNROLL for (int runs = kOctet / 2; runs > 0; runs /= 2) {  // Divides by `steps`.
        const auto later = step >= runs * steps;
        run = later ? run + runs : run;
        step = later ? step - runs * steps : step;
      }
      store(places + i, step * static_cast<std::int32_t>(kOctet) + run);
    }
  }

  void scatter(std::size_t first) const {
    const std::size_t rows = node_.rows().count;
    const std::int32_t* const places = places_.data();
    const Span<const Addend> addends = node_.addends();
    // Two at a time, as a row often has to wait for the one before it in the same place.
    for (std::size_t a = 0; a < addends.size(); a += 2) {
      double* const sums = block_.left(addends[a].channel) + first;
      const double* const values = addends[a].values;
      if (a + 1 == addends.size()) {
        for (std::size_t i = 0; i < rows; ++i) sums[places[i]] += values[i];
        break;
      }
      double* const other_sums = block_.left(addends[a + 1].channel) + first;
      const double* const other_values = addends[a + 1].values;
      for (std::size_t i = 0; i < rows; ++i) {
        sums[places[i]] += values[i];
        other_sums[places[i]] += other_values[i];
      }
    }
    if (!node_.by_class()) return;
    double* const sums = block_.left(kFirstStatistic) + first;
    const std::size_t stride = block_.stride();
    const double* const weights = node_.weights();
    for (std::size_t output = 0; output < node_.classes().outputs(); ++output) {
      const std::uint32_t* const numbers = node_.classes().numbers(output);
      for (std::size_t i = 0; i < rows; ++i) sums[numbers[i] * stride + places[i]] += weights[i];
    }
  }

  /// From the sums of the groups, which are on the left, to those of both sides.
  void add_up(std::size_t channel, std::size_t first, std::size_t count) const {
    double* const left = block_.left(channel) + first;
    double* const right = block_.right(channel) + first;
    double totals[kOctet];
    URWALD_UNROLL for (std::size_t lane = 0; lane < kOctet; lane += kDoubleLanes) {
      Doubles rest{};
      for (std::size_t i = count; i > 0;) {
        i -= kOctet;
        store(right + i + lane, rest);
        rest += load<Doubles>(left + i + lane);
      }
      store(totals + lane, rest);
    }
    URWALD_UNROLL for (std::size_t lane = 0; lane < kOctet; lane += kDoubleLanes) {
      const Doubles runs = lane_numbers<Doubles>() + static_cast<double>(lane);
      Doubles before{};
      Doubles after{};
      URWALD_UNROLL for (int run = 0; run < static_cast<int>(kOctet); ++run) {
        before = runs > static_cast<double>(run) ? before + totals[run] : before;
        after = runs < static_cast<double>(run) ? after + totals[run] : after;
      }
      for (std::size_t i = lane; i < count; i += kOctet) {
        store(left + i, before += load<Doubles>(left + i));
        store(right + i, after + load<Doubles>(right + i));
      }
    }
  }

  const SummedNode& node_;
  CandidateBlock& block_;
  Buffer<std::int32_t> places_;  ///< By row.
};
