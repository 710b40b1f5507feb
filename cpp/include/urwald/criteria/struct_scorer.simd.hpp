// Runs the formulas of a struct over a block of candidates: a batch at a time if they are
// templates, and else one by one. Flattening compiles them for this instruction set.

template <class Rule>
class StructScorer final : public Scorer {
 public:
  explicit StructScorer(const Rule& rule) : rule_(rule) {}

  [[gnu::flatten]] double open(const NodeSums& node) override {
    node_ = node;
    const std::size_t channels = kFirstStatistic + node.statistics.size();
    double* const spread = parent_.reserve(channels * kDoubleLanes);
    for (std::size_t c = 0; c < channels; ++c) {
      store(spread + c * kDoubleLanes, splat<Doubles>(node.sums[c]));
    }
    if constexpr (kByImpurity) {
      write(&loss_[0], loss(Sums<Number>(spread, kDoubleLanes, node_)));
      return std::abs(loss_[0]);
    } else if constexpr (contract::kHas<contract::GainScale, Rule>) {
      return rule_.gain_scale(Sums<double>(node.sums, 1, node));
    }
    return 0;
  }

  [[gnu::flatten]] void score(const Candidates& candidates, double* gains) override {
    const Candidates block = candidates;  // Copies that no store can change.
    const NodeSums node = node_;
    const Sums<Number> parent(parent_.data(), kDoubleLanes, node);
    for (std::size_t i = 0; i < block.count; i += kBatched ? kDoubleLanes : 1) {
      if (!kBatched && block.ranks[i] < 0) continue;
      const Sums<Number> left(block.left + i, block.stride, node);
      const Sums<Number> right(block.right + i, block.stride, node);
      if constexpr (kByImpurity) {
        write(gains + i, loss_[0] - (loss(left) + loss(right)));
      } else {
        write(gains + i, Number(rule_.gain(left, right, parent)));
      }
    }
  }

  void leaf([[maybe_unused]] const NodeSums& node, [[maybe_unused]] double* values) override {
    if constexpr (contract::kHas<contract::LeafValue, Rule>) {
      const auto value = rule_.leaf_value(Sums<double>(node.sums, 1, node));
      std::memcpy(values, &value, sizeof value);
    }
  }

 private:
  static constexpr bool kBatched = contract::kScores<Rule, Batch>;
  using Number = std::conditional_t<kBatched, Batch, double>;
  static constexpr bool kByImpurity = contract::kHas<contract::Impurity, Rule, Number>;

  static void write(double* to, double x) { *to = x; }
  static void write(double* to, Batch x) { store(to, x.lanes()); }

  Number loss(const Sums<Number>& sums) const { return sums.weight * rule_.impurity(sums); }

  const Rule& rule_;
  NodeSums node_;
  Buffer<double> parent_;           ///< Each sum in every lane.
  double loss_[kDoubleLanes] = {};  ///< The parent's weight x impurity.
};

template <class Rule>
std::unique_ptr<Scorer> make_struct_scorer(const Rule& rule) {
  return std::make_unique<StructScorer<Rule>>(rule);
}
