// Runs a program a tile of cuts at a time, which spreads the cost of choosing each operation.

class Machine {
 public:
  Machine(const Program& program, bool symmetric)
      : plans_(program, symmetric), sides_(2 * program.channels), places_(sides_) {}

  /// Computes all that does not depend on the cut.
  void open(const NodeSums& node) {
    plan_ = &plans_.plan_for(node.statistics);
    channels_ = kFirstStatistic + node.statistics.size();
    if (sides_ + plan_->registers > places_.size()) add_registers();
    for (const auto& [place, value] : plan_->constants) fill(place, value);
    for (const auto& [place, channel] : plan_->parent_channels) fill(place, node.sums[channel]);
    run(plan_->for_node);
  }

  /// Computes the rest for the tile of cuts from `first` on.
  void run_tile(const Candidates& candidates, std::size_t first) {
    const double** const places = places_.data() + sides_;
    const std::size_t channels = channels_;
    for (std::size_t c = 0; c < channels; ++c) {
      places[side_place(Op::left, c)] = candidates.left + c * candidates.stride + first;
      places[side_place(Op::right, c)] = candidates.right + c * candidates.stride + first;
    }
    run(plan_->for_cuts);
  }

  std::size_t outputs() const { return plan_->outputs.size(); }
  const double* output(std::size_t k) const { return places_[sides_ + plan_->outputs[k]]; }

 private:
  void add_registers() {
    const double* const first = registers_.reserve(plan_->registers * kTile);
    places_.resize(sides_ + plan_->registers);
    for (std::size_t r = 0; r < plan_->registers; ++r) places_[sides_ + r] = first + r * kTile;
  }

  void fill(Place place, double value) {
    double* const to = registers_.data() + place * kTile;
    URWALD_UNROLL for (std::size_t i = 0; i < kTile; i += kDoubleLanes) {
      store(to + i, splat<Doubles>(value));
    }
  }

  [[gnu::noinline]] void run(const std::vector<Step>& steps) {
    const double* const* const places = places_.data() + sides_;
    double* const registers = registers_.data();
    for (const Step& step : steps) {
      apply<kTile>(step.op, registers + step.to * kTile, places[step.from[0]], places[step.from[1]],
                   places[step.from[2]]);
    }
  }

  PlanCache plans_;
  const Plan* plan_ = nullptr;
  std::size_t channels_ = 0;
  std::size_t sides_;
  std::vector<const double*> places_;  ///< By place, plus `sides_`.
  Buffer<double> registers_;
};

class ProgramScorer final : public Scorer {
 public:
  explicit ProgramScorer(const TracedFormulas& formulas)
      : gain_(formulas.gain, formulas.symmetric), leaf_(formulas.leaf, false) {}

  double open(const NodeSums& node) override {
    gain_.open(node);
    return std::abs(*gain_.output(1));
  }

  void score(const Candidates& candidates, double* gains) override {
    for (std::size_t first = 0; first < candidates.count; first += kTile) {
      gain_.run_tile(candidates, first);
      std::memcpy(gains + first, gain_.output(0), kTile * sizeof(double));
    }
  }

  void leaf(const NodeSums& node, double* values) override {
    leaf_.open(node);
    for (std::size_t k = 0; k < leaf_.outputs(); ++k) values[k] = *leaf_.output(k);
  }

 private:
  Machine gain_;
  Machine leaf_;
};

inline std::unique_ptr<Scorer> make_program_scorer(const TracedFormulas& formulas) {
  return std::make_unique<ProgramScorer>(formulas);
}
