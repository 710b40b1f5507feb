/// The SHAP kernel for many rows, one in each lane.
class ShapOfRows : public ShapStack {
 public:
  using ShapStack::ShapStack;

  void start() const {
    for (std::size_t lane = 0; lane < block_.lanes; lane += kDoubleLanes) {
      store(passed(0) + lane, splat<Longs>(-1));
      for (std::size_t q = 0; q < count_; ++q) {
        store(product(0, q) + lane, splat<Doubles>(1));
        store(sum(0, q) + lane, Doubles{});
      }
    }
  }

  /// A leaf needs no place on the stack: it is credited at once.
  template <bool IsLeaf>
  void descend(const ShapEdge& edge, double value) const {
    double pass_factor[ShapBlock::kPoints];
    double fail_factor[ShapBlock::kPoints];
    double* pass_rate = rates(edge.depth);
    double* fail_rate = pass_rate + ShapBlock::kPoints;
    const std::size_t count = count_;
    for (std::size_t q = 0; q < count; q += kDoubleLanes) {
      const Terms own = terms(edge, q);
      store(pass_factor + q, own.pass_factor);
      store(fail_factor + q, own.fail_factor);
      store(pass_rate + q, own.pass_rate);
      store(fail_rate + q, own.fail_rate);
    }

    const ShapEdge test = edge;  // A copy, which the stores below cannot change.
    const double* cells = block_.cells + edge.column * block_.lanes;
    const auto share = splat<Doubles>(edge.share);
    const double* above = product(edge.depth - 1, 0);
    double* here = IsLeaf ? sum(edge.depth - 1, 0) : product(edge.depth, 0);
    const double* passed_before = passed(edge.earlier);
    double* passed_here = passed(edge.depth);
    double* credits = credit(edge);
    for (std::size_t lane = 0, lanes = block_.lanes; lane < lanes; lane += kDoubleLanes) {
      const auto before = load<Longs>(passed_before + lane);
      const Longs now = before & takes(test, load<Doubles>(cells + lane));
      const auto was_passing = before != 0;
      const auto passes = now != 0;
      Doubles total{};
      for (std::size_t q = 0, at = lane; q < count; ++q, at += 2 * ShapBlock::kLanes) {
        const Doubles failing = was_passing ? splat<Doubles>(fail_factor[q]) : share;
        const Doubles factor = passes ? splat<Doubles>(pass_factor[q]) : failing;
        const Doubles down = load<Doubles>(above + at) * factor;
        if constexpr (IsLeaf) {
          const Doubles up = down * value;
          store(here + at, load<Doubles>(here + at) + up);
          total += up * (passes ? splat<Doubles>(pass_rate[q]) : splat<Doubles>(fail_rate[q]));
        } else {
          store(here + at, down);
          store(here + at + ShapBlock::kLanes, Doubles{});
        }
      }
      if constexpr (IsLeaf) {
        store(credits + lane, load<Doubles>(credits + lane) + (was_passing ? total : Doubles{}));
      } else {
        store(passed_here + lane, now);
      }
    }
  }

  void ascend(const ShapEdge& edge) const {
    const double* pass_rate = rates(edge.depth);
    const double* fail_rate = pass_rate + ShapBlock::kPoints;
    const double* here = sum(edge.depth, 0);
    double* above = sum(edge.depth - 1, 0);
    const double* passed_before = passed(edge.earlier);
    const double* passed_here = passed(edge.depth);
    double* credits = credit(edge);
    const std::size_t count = count_;
    for (std::size_t lane = 0, lanes = block_.lanes; lane < lanes; lane += kDoubleLanes) {
      const auto passes = load<Longs>(passed_here + lane) != 0;
      Doubles total{};
      for (std::size_t q = 0, at = lane; q < count; ++q, at += 2 * ShapBlock::kLanes) {
        const auto up = load<Doubles>(here + at);
        store(above + at, load<Doubles>(above + at) + up);
        total += up * (passes ? splat<Doubles>(pass_rate[q]) : splat<Doubles>(fail_rate[q]));
      }
      // A row that had failed already has the same (o - z) / f = -1 / (1 - t) at both edges.
      const auto was_passing = load<Longs>(passed_before + lane) != 0;
      store(credits + lane, load<Doubles>(credits + lane) + (was_passing ? total : Doubles{}));
    }
  }
};
