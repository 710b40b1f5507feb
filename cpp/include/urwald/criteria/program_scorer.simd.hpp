// Runs a program a tile of cuts at a time, which spreads the cost of choosing each operation.

class Machine {
 public:
  Machine(const Program& program, bool symmetric)
      : plans_(program, symmetric),
        sides_(2 * program.channels),
        places_(sides_),
        sources_(program.channels) {
    std::iota(sources_.begin(), sources_.end(), 0);
  }

  /// Computes all that does not depend on the cut.
  void open(const NodeSums& node) {
    const PlanCache::Found found = plans_.plan_for(node.statistics);
    plan_ = &found.plan;
    match_channels(node.statistics, found.wider.empty() ? node.statistics : found.wider);
    if (sides_ + plan_->registers > places_.size()) add_registers();
    for (const auto& [place, value] : plan_->constants) store(at(place), splat<Doubles>(value));
    for (const auto& [place, channel] : plan_->parent_channels) {
      store(at(place),
            splat<Doubles>(sources_[channel] == kAbsent ? 0 : node.sums[sources_[channel]]));
    }
    double unused[kDoubleLanes];
    run<1>(plan_->for_node, 0, unused);
    filled_ = 1;
  }

  std::size_t outputs() const { return plan_->outputs.size(); }

  /// An output that does not depend on the cut.
  double output(std::size_t k) const { return *at(plan_->outputs[k]); }

  /// The first output for each cut.
  void score(const Candidates& candidates, double* results) {
    const double** const places = places_.data() + sides_;
    const auto [count, stride, left, right, ranks] = candidates;
    if (zeros_.size() < count + kWide * kDoubleLanes) zeros_.resize(count + kWide * kDoubleLanes);
    for (std::size_t c = channels_; c-- > 0;) {
      const std::size_t source = sources_[c];
      places[side_place(Op::left, c)] = source == kAbsent ? zeros_.data() : left + source * stride;
      places[side_place(Op::right, c)] =
          source == kAbsent ? zeros_.data() : right + source * stride;
    }
    std::size_t first = 0;
    for (; first + kNarrow * kDoubleLanes < count; first += kWide * kDoubleLanes) {
      fill<kWide>();
      run<kWide>(plan_->for_cuts, first, results);
    }
    if (first >= count) return;
    fill<kNarrow>();
    run<kNarrow>(plan_->for_cuts, first, results);
  }

 private:
  /// Vectors in a tile.
  static constexpr std::size_t kWide = 8;
  static constexpr std::size_t kNarrow = 4;

  static constexpr std::size_t kAbsent = ~std::size_t{0};

  void match_channels(Span<const std::uint32_t> present, Span<const std::uint32_t> planned) {
    channels_ = kFirstStatistic + planned.size();
    for (std::size_t k = 0, next = 0; k < planned.size(); ++k) {
      const bool is_present = next < present.size() && present[next] == planned[k];
      sources_[kFirstStatistic + k] = is_present ? kFirstStatistic + next++ : kAbsent;
    }
  }

  double* at(Place place) const { return registers_.data() + place * kWide * kDoubleLanes; }

  void add_registers() {
    registers_.reserve(plan_->registers * kWide * kDoubleLanes);
    places_.resize(sides_ + plan_->registers);
    for (std::size_t r = 0; r < plan_->registers; ++r) places_[sides_ + r] = at(Place(r));
  }

  /// Widens the node's values to a tile.
  template <std::size_t kVectors>
  void fill() {
    if (filled_ >= kVectors) return;
    filled_ = kVectors;
    for (const Place place : plan_->shared) {
      double* const to = at(place);
      const auto value = load<Doubles>(to);
      URWALD_UNROLL for (std::size_t v = 1; v < kVectors; ++v) store(to + v * kDoubleLanes, value);
    }
  }

  template <std::size_t kVectors>
  [[gnu::noinline]] void run(const std::vector<Step>& steps, std::size_t first, double* results) {
    const double* const* const places = places_.data() + sides_;
    double* const registers = registers_.data();
    Doubles accumulator[kVectors] = {};
    for (const Step& step : steps) {
      if (step.loads) {
        const double* const from = tile(places, step.from[0], first);
        URWALD_UNROLL for (std::size_t v = 0; v < kVectors; ++v) {
          accumulator[v] = load<Doubles>(from + v * kDoubleLanes);
        }
      }
      apply(step.op, accumulator, tile(places, step.from[1], first),
            tile(places, step.from[2], first));
      if (step.keeps) keep(accumulator, registers + step.to * kWide * kDoubleLanes);
    }
    keep(accumulator, results + first);
  }

  static const double* tile(const double* const* places, Place place, std::size_t first) {
    return places[place] + (first & -static_cast<std::size_t>(place < 0));
  }

  template <std::size_t kVectors>
  [[gnu::always_inline]] static void keep(const Doubles (&values)[kVectors], double* to) {
    URWALD_UNROLL for (std::size_t v = 0; v < kVectors; ++v)
        store(to + v * kDoubleLanes, values[v]);
  }

  PlanCache plans_;
  const Plan* plan_ = nullptr;
  std::size_t channels_ = 0;
  std::size_t filled_ = 0;  ///< Vectors that hold each of the node's values.
  std::size_t sides_;
  std::vector<const double*> places_;  ///< By place, plus `sides_`.
  std::vector<std::size_t> sources_;   ///< The node's channel for each of the plan's.
  std::vector<double> zeros_;          ///< The sums of a class that is absent.
  Buffer<double> registers_;
};

class ProgramScorer final : public Scorer {
 public:
  explicit ProgramScorer(const TracedFormulas& formulas)
      : gain_(formulas.gain, formulas.symmetric), leaf_(formulas.leaf, false) {}

  double open(const NodeSums& node) override {
    gain_.open(node);
    return std::abs(gain_.output(1));
  }

  void score(const Candidates& candidates, double* gains) override {
    gain_.score(candidates, gains);
  }

  void leaf(const NodeSums& node, double* values) override {
    leaf_.open(node);
    for (std::size_t k = 0; k < leaf_.outputs(); ++k) values[k] = leaf_.output(k);
  }

 private:
  Machine gain_;
  Machine leaf_;
};

inline std::unique_ptr<Scorer> make_program_scorer(const TracedFormulas& formulas) {
  return std::make_unique<ProgramScorer>(formulas);
}
