// What the two SHAP kernels share: the quadrature points, the stack, and an edge's terms.

class ShapStack {
 public:
  ShapStack(const ShapBlock& block, std::size_t component, Span<const QuadraturePoint> points)
      : block_(block), component_(component), count_(points.size()) {
    for (std::size_t q = 0; q < ShapBlock::kPoints; ++q) {
      const QuadraturePoint& point = points[std::min(q, count_ - 1)];
      at_[q] = point.at;
      rest_[q] = point.rest;
      weight_[q] = point.weight;
      failed_rate_[q] = -1 / point.rest;
      inverse(0)[q] = 1;
    }
  }

 protected:
  /// By point, for a row that passes an edge's test and for one that fails there first: what
  /// multiplies the product, and what turns the sum below into the feature's credit.
  struct Terms {
    Doubles pass_factor;
    Doubles fail_factor;
    Doubles pass_rate;
    Doubles fail_rate;
  };

  /// Those of the points from `q` on. Notes the edge's inverse() for the edges below it.
  Terms terms(const ShapEdge& edge, std::size_t q) const {
    const double z = edge.share_before * edge.share;
    const Doubles failing = z * load<Doubles>(rest_ + q);
    const Doubles f = failing + load<Doubles>(at_ + q);
    const auto inverse_before = load<Doubles>(inverse(edge.earlier) + q);
    const Doubles rate_before = (1 - edge.share_before) * inverse_before;
    const Doubles own_inverse = 1 / f;
    const auto weight = load<Doubles>(weight_ + q);
    store(inverse(edge.depth) + q, own_inverse);
    return {f * inverse_before, failing * inverse_before,
            weight * ((1 - z) * own_inverse - rate_before),
            weight * (load<Doubles>(failed_rate_ + q) - rate_before)};
  }

  /// All ones in the lanes whose cell takes the edge.
  static Longs takes(const ShapEdge& edge, Doubles cell) {
    const auto threshold = splat<Doubles>(edge.threshold);
    const auto missing_left = splat<Longs>(-std::int64_t{edge.missing_left});
    const Longs left = (cell <= threshold) | (missing_left & ~(cell > threshold));
    return left ^ splat<Longs>(std::int64_t{edge.left} - 1);
  }

  // What the stack holds for each depth.
  double* level(std::size_t depth) const { return block_.stack + depth * ShapBlock::kLevelSize; }
  double* inverse(std::size_t depth) const { return level(depth); }  // 1 / f where o = 1.
  double* rates(std::size_t depth) const { return level(depth) + ShapBlock::kPoints; }
  double* passed(std::size_t depth) const { return level(depth) + 3 * ShapBlock::kPoints; }
  double* product(std::size_t depth, std::size_t q) const {
    return passed(depth) + (2 * q + 1) * ShapBlock::kLanes;
  }
  double* sum(std::size_t depth, std::size_t q) const {
    return product(depth, q) + ShapBlock::kLanes;
  }
  double* credit(const ShapEdge& edge) const {
    const std::size_t feature = block_.tour->features[edge.column];
    return block_.values + (feature * block_.width + component_) * block_.lanes;
  }

  ShapBlock block_;
  std::size_t component_;
  std::size_t count_;  // Of the points, by which the arrays go.

 private:
  double at_[ShapBlock::kPoints] = {};
  double rest_[ShapBlock::kPoints] = {};
  double weight_[ShapBlock::kPoints] = {};
  double failed_rate_[ShapBlock::kPoints] = {};  // (o - z) / f where o = 0.
};
