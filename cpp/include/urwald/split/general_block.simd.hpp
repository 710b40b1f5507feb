// Collects the candidate cuts of several columns, so that the criterion is called once for them
// all.

/// Room is handed out in octets, as many candidates as the widest vector holds.
inline constexpr std::size_t kOctet = 8;

/// The most candidates in a block, whose sums then stay in the fastest cache.
inline constexpr std::size_t kPage = 256;

class CandidateBlock {
 public:
  CandidateBlock(const SplitProblem& problem, const SummedNode& node, Scorer& scorer,
                 LeafWriter& leaves)
      : problem_(problem), node_(node), scorer_(scorer), leaves_(leaves) {}

  /// With very many channels, a block is scored before its sums leave the second cache.
  bool has_room(std::size_t count) const {
    constexpr std::size_t kMostSums = std::size_t{1} << 15;
    return size_ == 0 || (size_ + count <= kPage && size_ * channels_ < kMostSums);
  }

  /// Takes `count` places, whole octets, for cuts of one column, and returns the first. The caller
  /// fills in their ranks and both sides' sums of the node's addends and classes.
  std::size_t take(std::size_t count, const RankColumn& column, bool missing_left) {
    if (size_ == 0) lay_out();
    const std::size_t first = std::exchange(size_, size_ + count);
    std::fill_n(sources_.data() + first / kOctet, count / kOctet, Source{&column, missing_left});
    return first;
  }

  std::int32_t* ranks() const { return ranks_.data(); }
  double* left(std::size_t channel) const { return sums_.data() + channel * kStride; }
  double* right(std::size_t channel) const { return left(channels_ + channel); }

  /// Offers `best` the best of the candidates, and empties the block.
  void flush(const LeafLimits& limits, BestCut& best) {
    const std::size_t size = std::exchange(size_, 0);
    if (size == 0) return;
    if (node_.by_class()) {
      add_up_classes(left(0), size);
      add_up_classes(right(0), size);
    }
    if (limits.rows > 1) strike_below(kCountChannel, static_cast<double>(limits.rows), size);
    if (limits.weight > 0) strike_below(kWeightChannel, limits.weight, size);
    scorer_.score({size, kStride, left(0), right(0), ranks()}, gains_.data());
    const double top = mask_gains(size);
    if (top < best.floor()) return;
    // Under a constraint the top may be vetoed, and any other may win.
    const double least = problem_.monotonic.empty() ? best.tie_floor(top) : -kInfinity;
    for (std::size_t first = 0; first < size; first += kDoubleLanes) {
      const auto floor = splat<Doubles>(std::max(least, best.floor()));
      LaneBits chosen = at_least(load<Doubles>(gains_.data() + first), floor);
      for (; chosen != 0; chosen &= chosen - 1) offer(first + __builtin_ctz(chosen), best);
    }
  }

 private:
  struct Source {
    const RankColumn* column;
    bool missing_left;
  };

  static constexpr std::size_t kStride = kPage + kOctet;  // Keeps the channels in other cache sets.

  void lay_out() {
    channels_ = node_.channels();
    sums_.reserve(2 * channels_ * kStride);
  }

  void add_up_classes(double* side, std::size_t size) const {
    const std::size_t classes = node_.classes().starts()[1];
    for (std::size_t i = 0; i < size; i += kDoubleLanes) {
      Doubles weight{};
      for (std::size_t k = 0; k < classes; ++k) {
        weight += load<Doubles>(side + (kFirstStatistic + k) * kStride + i);
      }
      store(side + kWeightChannel * kStride + i, weight);
    }
  }

  void strike_below(std::size_t channel, double least, std::size_t size) const {
    const double* const on_left = left(channel);
    const double* const on_right = right(channel);
    std::int32_t* const cuts = ranks();
    for (std::size_t i = 0; i < size; i += kDoubleLanes) {
      const Doubles smaller = lane_min(load<Doubles>(on_left + i), load<Doubles>(on_right + i));
      const Doubles kept = smaller >= least ? as_doubles(cuts + i) : -1;
      store(cuts + i, __builtin_convertvector(kept, HalfInts));
    }
  }

  /// Vetoes the places that hold no cut, and returns the greatest gain.
  double mask_gains(std::size_t size) {
    double* const gains = gains_.data();
    const std::int32_t* const cuts = ranks();
    auto top = splat<Doubles>(-kInfinity);
    for (std::size_t i = 0; i < size; i += kDoubleLanes) {
      // The order of the operands turns NaN into infinity.
      const Doubles scored = lane_min(load<Doubles>(gains + i), splat<Doubles>(kInfinity));
      const auto real = as_doubles(cuts + i) >= 0;
      top = lane_max(top, real ? scored : -kInfinity);
      store(gains + i, real ? load<Doubles>(gains + i) : -kInfinity);
    }
    const double greatest = fold<Fold::max>(top);
    if (greatest == kInfinity) refuse_gain();
    return greatest;
  }

  [[noreturn, gnu::cold]] void refuse_gain() {
    std::size_t i = 0;
    while (gains_.data()[i] < kInfinity) ++i;
    const std::string on_left = problem_.describe(side(left(0) + i));
    problem_.refuse_gain(gains_.data()[i], on_left, problem_.describe(side(right(0) + i)));
  }

  /// One candidate's sums, until the next call.
  NodeSums side(const double* first) {
    double* const sums = side_.reserve(channels_);
    for (std::size_t c = 0; c < channels_; ++c) sums[c] = first[c * kStride];
    NodeSums result = node_.sums();
    result.sums = sums;
    return result;
  }

  void offer(std::size_t i, BestCut& best) {
    const Source source = sources_.data()[i / kOctet];
    Cut cut{gains_.data()[i], source.column->slot, ranks()[i], source.missing_left};
    if (const int direction = problem_.direction(*source.column); direction != 0) {
      const double on_left = leaves_.prediction(node_, side(left(0) + i));
      const double on_right = leaves_.prediction(node_, side(right(0) + i));
      if (!keeps_monotonic(node_.rows(), direction, on_left, on_right)) return;
      cut.middle = (on_left + on_right) / 2;
    }
    best.offer(cut);
  }

  const SplitProblem& problem_;
  const SummedNode& node_;
  Scorer& scorer_;
  LeafWriter& leaves_;
  std::size_t size_ = 0;
  std::size_t channels_ = 0;
  Buffer<double> sums_;
  Buffer<std::int32_t> ranks_{kPage};
  Buffer<double> gains_{kPage};
  Buffer<Source> sources_{kPage / kOctet};  ///< By octet.
  Buffer<double> side_;
};
