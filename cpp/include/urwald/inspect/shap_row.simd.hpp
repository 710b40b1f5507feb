/// The SHAP kernel for one row, with a quadrature point in each lane. It rounds as ShapOfRows does.
class ShapOfRow : public ShapStack {
 public:
  using ShapStack::ShapStack;

  void start() const {
    store(passed(0), splat<Longs>(-1));
    std::fill_n(product(0, 0), ShapBlock::kPoints, 1.0);
    std::fill_n(sum(0, 0), ShapBlock::kPoints, 0.0);
  }

  template <bool IsLeaf>
  void descend(const ShapEdge& stop, double value) const {
    const ShapEdge edge = stop;  // A copy, which the stores below cannot change.
    const auto before = load<Longs>(passed(edge.earlier));
    const Longs now = before & takes(edge, splat<Doubles>(block_.cells[edge.column]));
    double credits[ShapBlock::kPoints];
    for_each_vector([&](std::size_t q) {
      const Terms own = terms(edge, q);
      const Doubles failing = before != 0 ? own.fail_factor : splat<Doubles>(edge.share);
      const Doubles factor = now != 0 ? own.pass_factor : failing;
      const auto rate = Doubles(Longs(now != 0 ? own.pass_rate : own.fail_rate) & before);
      const Doubles down = load<Doubles>(product(edge.depth - 1, 0) + q) * factor;
      if constexpr (IsLeaf) {
        store(credits + q, carry_up(edge, q, down * value) * rate);
      } else {
        store(product(edge.depth, 0) + q, down);
        store(sum(edge.depth, 0) + q, Doubles{});
        store(rates(edge.depth) + q, rate);
      }
    });
    if constexpr (IsLeaf) {
      add_credits(edge, credits);
    } else {
      store(passed(edge.depth), now);
    }
  }

  void ascend(const ShapEdge& stop) const {
    const ShapEdge edge = stop;
    double credits[ShapBlock::kPoints];
    for_each_vector([&](std::size_t q) {
      const Doubles up = carry_up(edge, q, load<Doubles>(sum(edge.depth, 0) + q));
      store(credits + q, up * load<Doubles>(rates(edge.depth) + q));
    });
    add_credits(edge, credits);
  }

 private:
  template <class Step>
  void for_each_vector(const Step& step) const {
    for (std::size_t q = 0; q < ShapBlock::kPoints && (q == 0 || q < count_); q += kDoubleLanes) {
      step(q);
    }
  }

  Doubles carry_up(const ShapEdge& edge, std::size_t q, Doubles up) const {
    double* above = sum(edge.depth - 1, 0) + q;
    store(above, load<Doubles>(above) + up);
    return up;
  }

  void add_credits(const ShapEdge& edge, const double* credits) const {
    double total = credits[0];
    for (std::size_t q = 1; q < count_; ++q) total += credits[q];
    *credit(edge) += total;
  }
};
