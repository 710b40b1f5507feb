// The sums of a few cuts, with no order among the rows: each lane is one cut, and every row is
// added to the left or the right of every lane.

struct Sides {
  double left;
  double right;
};

inline bool has_one_cut(const RankColumn& column) {
  return column.high - column.low + (column.has_missing ? 1 : 0) == 1;
}

/// The sums of a column's only cut, over some of the rows. Here each lane is a row.
inline Sides sides_of_cut(const RankColumn& column, const double* values, std::size_t first,
                          std::size_t end) {
  const std::int32_t* const ranks = column.ranks;
  const std::int32_t cut = column.low;
  OrderedSum left;
  OrderedSum right;
  for (; first + kOrderedLanes <= end; first += kOrderedLanes) {
    URWALD_UNROLL for (std::size_t p = 0; p < OrderedSum::kParts; ++p) {
      const std::size_t i = first + p * kDoubleLanes;
      const auto value = load<Doubles>(values + i);
      const Doubles on_left = as_doubles(ranks + i) <= static_cast<double>(cut) ? value : 0;
      left.parts[p] += on_left;
      right.parts[p] += value - on_left;
    }
  }
  Sides sums{left.total(), right.total()};
  for (; first < end; ++first) {
    const double on_left = values[first] * static_cast<double>(ranks[first] <= cut);
    sums = {sums.left + on_left, sums.right + (values[first] - on_left)};
  }
  return sums;
}

class ComparingSummer {
 public:
  ComparingSummer(const SummedNode& node, CandidateBlock& block) : node_(node), block_(block) {}

  /// The places that `add` takes in the block.
  static std::size_t places(const RankColumn& column, std::size_t rows) {
    const std::size_t cuts = column.high - column.low + (column.has_missing ? 1 : 0);
    return (std::min(cuts, rows) + kOctet - 1) / kOctet * kOctet;
  }

  /// The block lacks the sums until `finish`.
  void add(const RankColumn& column, bool missing_left) {
    const std::size_t rows = node_.rows().count;
    const std::size_t count = places(column, rows);
    const std::size_t first = block_.take(count, column, missing_left);
    const std::int32_t end = column.high + (column.has_missing && !missing_left ? 1 : 0);
    const bool every_rank = static_cast<std::size_t>(end - column.low) <= count;
    const std::int32_t* const ranks = missing_left ? with_gaps_lowest(column) : column.ranks;
    const bool by_row = has_one_cut(column) && has_long_runs();
    if (by_row) sum_one_cut(column, first);
    for (std::size_t i = 0; i < count; i += kDoubleLanes) {
      const HalfInts cuts =
          every_rank ? lane_numbers<HalfInts>() + (column.low + static_cast<std::int32_t>(i))
                     : load<HalfInts>(column.ranks + i);
      store(block_.ranks() + first + i, cuts < end ? cuts : -1);
      if (by_row) continue;
      parts_[waiting_++] = {ranks, first + i};
      if (waiting_ == kParts) finish();
    }
  }

  void finish() {
    const std::size_t waiting = std::exchange(waiting_, 0);
    if (waiting == 1) sum_all<1>();
    if (waiting == 2) sum_all<2>();
    if (waiting == 3) sum_all<3>();
    if (waiting == kParts) sum_all<kParts>();
  }

 private:
  /// So many vectors of cuts are summed at once, to hide the latency of an addition.
  static constexpr std::size_t kParts = 4;

  struct Part {
    const std::int32_t* ranks;
    std::size_t place;
  };

  /// Whether each channel is a sum over enough consecutive rows to fill some vectors.
  bool has_long_runs() const {
    constexpr std::size_t kLongRun = 32;
    const std::size_t rows = node_.rows().count;
    if (!node_.by_class()) return rows >= kLongRun;
    return node_.classes().outputs() == 1 && rows >= kLongRun * node_.classes().labels().size();
  }

  /// Extra trees and columns of 0 and 1 would leave all lanes but one idle.
  void sum_one_cut(const RankColumn& column, std::size_t place) const {
    const auto write = [&](std::size_t channel, Sides sums) {
      std::fill_n(block_.left(channel) + place, kOctet, sums.left);
      std::fill_n(block_.right(channel) + place, kOctet, sums.right);
    };
    for (const Addend& addend : node_.addends()) {
      write(addend.channel, sides_of_cut(column, addend.values, 0, node_.rows().count));
    }
    if (!node_.by_class()) return;
    const std::uint32_t* const starts = node_.classes().first_rows();
    for (std::size_t k = 0; k < node_.classes().labels().size(); ++k) {
      write(kFirstStatistic + k, sides_of_cut(column, node_.weights(), starts[k], starts[k + 1]));
    }
  }

  const std::int32_t* with_gaps_lowest(const RankColumn& column) {
    // Fewer than kParts parts are waiting, so none of them reads the copy that is overwritten.
    std::int32_t* const copy = copies_[next_copy_++ % kParts].reserve(node_.rows().count);
    for (std::size_t i = 0; i < node_.rows().count; i += kIntLanes) {
      const Ints ranks = load<Ints>(column.ranks + i);
      store(copy + i, ranks == kMissingRank ? 0 : ranks);
    }
    return copy;
  }

  template <std::size_t kCount>
  void sum_all() {
    const std::size_t rows = node_.rows().count;
    for (const Addend& addend : node_.addends())
      sum<kCount>(addend.channel, addend.values, 0, rows);
    if (!node_.by_class()) return;
    const PresentClasses& classes = node_.classes();
    for (std::size_t k = 0; k < classes.starts()[1]; ++k) {
      const std::uint32_t* const first_rows = classes.first_rows();
      sum<kCount>(kFirstStatistic + k, node_.weights(), first_rows[k], first_rows[k + 1]);
    }
    for (std::size_t output = 1; output < classes.outputs(); ++output) {
      const std::uint32_t* const numbers = classes.numbers(output);
      double* const weights = weights_.reserve(rows);
      for (std::size_t k = classes.starts()[output]; k < classes.starts()[output + 1]; ++k) {
        for (std::size_t i = 0; i < rows; ++i)
          weights[i] = numbers[i] == k ? node_.weights()[i] : 0;
        sum<kCount>(kFirstStatistic + k, weights, 0, rows);
      }
    }
  }

  template <std::size_t kCount>
  [[gnu::always_inline]] void sum(std::size_t channel, const double* values, std::size_t first,
                                  std::size_t end) const {
    Thresholds<double> cuts[kCount];
    Doubles left[kCount] = {};
    Doubles right[kCount] = {};
    URWALD_UNROLL for (std::size_t p = 0; p < kCount; ++p) {
      cuts[p] = Thresholds<double>(block_.ranks() + parts_[p].place);
    }
    for (std::size_t i = first; i < end; ++i) {
      const auto value = splat<Doubles>(values[i]);
      URWALD_UNROLL for (std::size_t p = 0; p < kCount; ++p) {
        auto goes_left = cuts[p].reached_by(parts_[p].ranks[i]);
        left[p] = add_where(goes_left, left[p], value);
        right[p] = add_where(decltype(goes_left)(~goes_left), right[p], value);
      }
    }
    double* const on_left = block_.left(channel);
    double* const on_right = block_.right(channel);
    URWALD_UNROLL for (std::size_t p = 0; p < kCount; ++p) {
      store(on_left + parts_[p].place, left[p]);
      store(on_right + parts_[p].place, right[p]);
    }
  }

  const SummedNode& node_;
  CandidateBlock& block_;
  Part parts_[kParts] = {};
  std::size_t waiting_ = 0;
  Buffer<std::int32_t> copies_[kParts];
  std::size_t next_copy_ = 0;
  Buffer<double> weights_;
};
