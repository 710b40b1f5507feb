// Squared error. With s = w (y - the node's mean), L the sum of s on the left, and W, W_L, W_R the
// weights of the node and its sides: gain = L^2 W / (W_L W_R).

template <bool Whole>
class VarianceTally {
 public:
  using Sum = double;
  static constexpr std::size_t kMostComparedRows = 32;
  static constexpr std::size_t kMostRowsToSort = kMostSortedRows;
  static constexpr std::size_t kMostComparedRanks = 16;
  static constexpr std::size_t kMostSiftedRanks = 4;

  struct Rows {
    std::size_t count;
    const double* weights;
    const double* deviations;  ///< s
  };

  explicit VarianceTally(const FusedSetup& /*setup*/) {}

  NodeSummary open(const NodeRows& rows) {
    double* const weights = weights_.reserve(padded(rows.count));
    double* const deviations = deviations_.reserve(padded(rows.count));
    // Measuring from one of the targets keeps a large common offset out of every sum.
    const double origin = rows.values[0];
    OrderedSum weight;
    OrderedSum offset;
    Doubles low{};
    Doubles high{};
    for (std::size_t first = 0; first < rows.count; first += kOrderedLanes) {
      URWALD_UNROLL for (std::size_t p = 0; p < OrderedSum::kParts; ++p) {
        const std::size_t i = first + p * kDoubleLanes;
        const auto inside = lane_numbers<Longs>() < static_cast<std::int64_t>(rows.count - i);
        const Doubles w = inside ? weights_at(rows, i) : 0;
        const Doubles y = inside ? joined(rows.values, i) - origin : 0;
        store(weights + i, w);
        store(deviations + i, y);
        weight.parts[p] += w;
        offset.parts[p] += w * y;
        low = lane_min(low, y);
        high = lane_max(high, y);
      }
    }
    rows_ = {rows.count, weights, deviations};
    totals_[kRows] = static_cast<double>(rows.count);
    totals_[kWeight] = weight.total();
    shift_ = offset.total() / totals_[kWeight];
    mean_ = origin + shift_;
    down_ = shift_ - fold<Fold::min>(low);
    up_ = fold<Fold::max>(high) - shift_;
    centred_ = false;
    const double range = up_ + down_;
    return {totals_[kWeight], range == 0, 1e-14 * totals_[kWeight] * range * range};
  }

  void write_leaf(TreeDraft& tree) const { tree.values.push_back(mean_); }

  void limit(const LeafLimits& limits) {
    least_ = least_side(limits, Whole, totals_[kWeight], rows_.count);
    least_rows_ = static_cast<double>(limits.rows);
    if (!std::exchange(centred_, true)) centre();
  }

  const Rows& rows() const { return rows_; }
  static constexpr std::size_t statistics() { return kStatistics; }
  const double* zeros() const { return zeros_; }
  /// That of |s| is not the true one; only its differences between thresholds are used.
  double total(std::size_t statistic) const { return totals_[statistic]; }

  static int bucket_shift(std::size_t rows, std::size_t span) {
    if (span < std::min<std::size_t>(rows, 256)) return 0;
    return shift_for(span, std::clamp<std::size_t>(rows / 4, 16, 256));
  }

  static Rows subset(const Rows& rows, Span<const std::int32_t> picked, Arena& arena) {
    double* const weights = arena.take<double>(picked.size());
    double* const deviations = arena.take<double>(picked.size());
    for (std::size_t i = 0; i < picked.size(); ++i) {
      weights[i] = rows.weights[picked[i]];
      deviations[i] = rows.deviations[picked[i]];
    }
    return {picked.size(), weights, deviations};
  }

  static void add_up(const Rows& rows, double* sums) {
    sums[kRows] = static_cast<double>(rows.count);
    sums[kWeight] = std::accumulate(rows.weights, rows.weights + rows.count, 0.0);
    sums[kDeviation] = std::accumulate(rows.deviations, rows.deviations + rows.count, 0.0);
    sums[kAbsolute] = 0;
  }

  template <std::size_t N>
  static void compare(const Rows& rows, const BlockPart<double>* parts, const double* base) {
    Thresholds<double> thresholds[N];
    const std::int32_t* ranks[N];
    Longs sizes[N] = {};  // Rows in the upper half and, if they are whole, weights in the lower.
    Doubles weights[N] = {};
    Doubles deviations[N] = {};
    URWALD_UNROLL for (std::size_t p = 0; p < N; ++p) {
      thresholds[p] = Thresholds<double>(parts[p].thresholds);
      ranks[p] = parts[p].ranks;
    }
    for (std::size_t i = 0; i < rows.count; ++i) {
      const Doubles weight = splat<Doubles>(rows.weights[i]);
      const Doubles deviation = splat<Doubles>(rows.deviations[i]);
      const Longs size = (Whole ? whole_number(weight) : Longs{}) + (std::int64_t{1} << 32);
      URWALD_UNROLL for (std::size_t p = 0; p < N; ++p) {
        const auto left = thresholds[p].reached_by(ranks[p][i]);
        sizes[p] = add_where(left, sizes[p], size);
        deviations[p] = add_where(left, deviations[p], deviation);
        if (!Whole) weights[p] = add_where(left, weights[p], weight);
      }
    }
    URWALD_UNROLL for (std::size_t p = 0; p < N; ++p) {
      const BlockPart<double> part = parts[p];
      if (Whole) weights[p] = small_number(sizes[p] & 0xFFFFFFFF);
      store(part.left(kRows),
            base[kRows] + small_number(Longs(Vector<std::uint64_t>(sizes[p]) >> 32)));
      store(part.left(kWeight), base[kWeight] + weights[p]);
      store(part.left(kDeviation), base[kDeviation] + deviations[p]);
    }
  }

  static TaggedRows tag(const Rows& rows, Arena& arena) {
    const TaggedRows tagged = tag_by_place(rows.count, arena);
    write_records(rows, 0, rows.count, tagged.records + kRecordSize);
    return tagged;
  }

  template <std::size_t N>
  static void sweep(const TaggedRows& rows, const Sorted<double>* blocks, const double* base) {
    sweep_records<N>(rows, blocks, base, kAbsolute);
  }

  static constexpr std::size_t least_sifted_rows() { return 96; }

  static void sift(const Rows& rows, const Block<double>& block, std::size_t at,
                   const double* base) {
    const auto [weight, deviation, count] = sum_at_most<double, 2>(
        block.thresholds[at], block.column->ranks, {rows.weights, rows.deviations}, rows.count);
    block.left(kRows)[at] = base[kRows] + count;
    block.left(kWeight)[at] = base[kWeight] + weight;
    block.left(kDeviation)[at] = base[kDeviation] + deviation;
  }

  template <std::size_t N>
  static void scatter(const Rows& rows, const Block<double>* const* blocks, const double* base,
                      Arena& arena) {
    const Arena::Scope scope(arena);
    alignas(kCacheLine) std::uint32_t buckets[N][kScatterChunk];
    alignas(kCacheLine) double records[kStatistics * kScatterChunk];
    double* histograms[N];
    URWALD_UNROLL for (std::size_t b = 0; b < N; ++b) {
      const std::size_t size = kStatistics * (padded(blocks[b]->size) + 1);
      std::fill_n(histograms[b] = arena.take<double>(size), size, 0);
    }
    for (std::size_t first = 0; first < rows.count; first += kScatterChunk) {
      const std::size_t count = std::min(kScatterChunk, rows.count - first);
      for (std::size_t b = 0; b < N; ++b)
        number_buckets<2>(*blocks[b], first, count, 1, buckets[b]);
      write_records(rows, first, count, records);
      for (std::size_t i = 0; i < count; ++i) {
        URWALD_UNROLL for (std::size_t s = 0; s < kStatistics; s += kLanes<Record>) {
          const auto record = load<Record>(records + kStatistics * i + s);
          URWALD_UNROLL for (std::size_t b = 0; b < N; ++b) {
            double* const bucket = histograms[b] + buckets[b][i] + s;
            store(bucket, load<Record>(bucket) + record);
          }
        }
      }
    }
    for (std::size_t b = 0; b < N; ++b) cumulate(histograms[b], base, *blocks[b]);
    for (std::size_t b = 0; b < N; ++b) transpose(histograms[b], kStatistics, *blocks[b]);
  }

  [[gnu::always_inline]] Doubles score(const Block<double>& block) const {
    const Sides sides{block, *this};
    Doubles top = splat<Doubles>(-kInfinity);
    for (std::ptrdiff_t i = 0, size = block.size; i < size; i += kDoubleLanes) {
      const Doubles sum = sides.at(kDeviation, i);
      const Doubles gain = sum * sum * sides.weight / sides.product(sides.at(kWeight, i));
      top = keep(gain, sides.room(i, i), block.gains + i, top);
    }
    return top;
  }

  /// Inside a bucket, L rises by at most the bucket's positive part and falls by at most its
  /// negative part, no faster for its weight than the node's extreme targets allow. The gain is
  /// convex, so it is greatest in a corner of that region.
  Doubles bound(const Block<double>& block, double* bounds) const {
    const Sides sides{block, *this};
    const double per_up = 1 / up_;
    const double per_down = 1 / down_;
    const double scale = sides.weight * (1 + 1e-9);  // Rounding must not hide a tie.
    const Doubles least = sides.product(splat<Doubles>(least_));
    Doubles top = splat<Doubles>(-kInfinity);
    for (std::ptrdiff_t i = 0, size = block.size; i < size; i += kDoubleLanes) {
      const Doubles start = sides.at(kDeviation, i - 1);
      const Doubles net = sides.at(kDeviation, i) - start;
      const Doubles rise = 0.5 * (sides.at(kAbsolute, i) - sides.at(kAbsolute, i - 1) + net);
      const Doubles fall = rise - net;
      const Doubles before = sides.at(kWeight, i - 1);
      const Doubles after = sides.at(kWeight, i);
      const Doubles rising = lane_min(rise * per_up, after - before);
      const Doubles falling = lane_min(fall * per_down, after - before);
      const Doubles high = start + rise;
      const Doubles low = start - fall;
      const Doubles at_high =
          lane_min(sides.product(before + rising), sides.product(after - falling));
      const Doubles at_low =
          lane_min(sides.product(before + falling), sides.product(after - rising));
      const Doubles bound =
          lane_max(high * high / lane_max(at_high, least), low * low / lane_max(at_low, least));
      const Doubles several = sides.at(kRows, i) - sides.at(kRows, i - 1) - 2;
      top = keep(bound * scale, lane_min(sides.room(i - 1, i), several), bounds + i, top);
    }
    return top;
  }

 private:
  enum Statistic : std::uint8_t { kRows, kWeight, kDeviation, kAbsolute, kStatistics };

  /// A block's sums and the node's limits, copied to where no store can change them.
  struct Sides {
    Sides(const Block<double>& block, const VarianceTally& tally)
        : sums(block.left(0)),
          stride(block.stride),
          weight(tally.totals_[kWeight]),
          rows(tally.totals_[kRows]),
          least(tally.least_),
          least_rows(tally.least_rows_) {}

    Doubles at(Statistic s, std::ptrdiff_t i) const { return load<Doubles>(sums + s * stride + i); }
    Doubles product(Doubles left) const { return left * (weight - left); }
    Doubles room(std::ptrdiff_t i, std::ptrdiff_t j) const {
      return lane_min(slack(at(kWeight, i), at(kWeight, j), weight, least),
                      slack(at(kRows, i), at(kRows, j), rows, least_rows));
    }

    const double* sums;
    std::size_t stride;
    double weight, rows, least, least_rows;
  };

  static Doubles weights_at(const NodeRows& rows, std::size_t i) {
    return Whole ? as_doubles(rows.draws + i) : joined(rows.weights, i);
  }

  // Adding 2^52 to a whole number leaves it in the low bits. Only AVX-512 has a conversion.
  static Longs whole_number(Doubles x) { return Longs(x + 0x1p52) - Longs(splat<Doubles>(0x1p52)); }
  static Doubles small_number(Longs n) {
    return Doubles(n | Longs(splat<Doubles>(0x1p52))) - 0x1p52;
  }

  void centre() {
    for (std::size_t i = 0; i < rows_.count; i += kDoubleLanes) {
      const Doubles deviation = load<Doubles>(rows_.deviations + i) - shift_;
      store(deviations_.data() + i, load<Doubles>(rows_.weights + i) * deviation);
    }
  }

  static void write_records(const Rows& rows, std::size_t first, std::size_t count, double* to) {
    for (std::size_t i = first; i < first + count; i += kDoubleLanes, to += 4 * kDoubleLanes) {
      const Doubles s = load<Doubles>(rows.deviations + i);
      store_records(to, splat<Doubles>(1), load<Doubles>(rows.weights + i), s, lane_max(s, -s));
    }
  }

  static void cumulate(double* histogram, const double* base, const Block<double>& block) {
    for (std::size_t s = 0; s < kStatistics; ++s) block.left(s)[-1] = base[s];
    const std::size_t end = kStatistics * ((block.size + kDoubleLanes - 1) & ~(kDoubleLanes - 1));
    for (std::size_t s = 0; s < kStatistics; s += kLanes<Record>) {
      auto sum = load<Record>(base + s);
      for (std::size_t i = s; i < end; i += kStatistics) {
        store(histogram + i, sum += load<Record>(histogram + i));
      }
    }
  }

  Buffer<double> weights_;
  Buffer<double> deviations_;  ///< From the origin until the node is searched, and s after that.
  Rows rows_{};
  double totals_[kStatistics] = {};
  double zeros_[kStatistics] = {};
  double mean_ = 0;
  double shift_ = 0;  ///< From the origin to the mean.
  double up_ = 0;     ///< From the mean to the highest target,
  double down_ = 0;   ///< and to the lowest.
  double least_ = 0;
  double least_rows_ = 1;
  bool centred_ = false;
};
