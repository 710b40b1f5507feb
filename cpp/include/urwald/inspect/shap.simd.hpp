// Path-dependent TreeSHAP as an integral, with one row in each lane.
//
// For a leaf and a feature on its path, let z be the share of the training weight that passes the
// path's tests of that feature, and o be 1 if the row passes them, else 0. Shapley's weights are
// Beta integrals, so with f(t) = z (1 - t) + o t the leaf gives the feature
//
//   value * integral over [0, 1] of  (o - z) / f(t) * (the product of all features' f(t))  dt.
//
// The integrand is a polynomial, which Gauss-Legendre points integrate exactly. A tour carries the
// product down, and the sum of value * product up. Each edge credits its feature with that sum
// times its own (o - z) / f, less that of the previous edge on the same feature. Every factor lies
// in [0, 1] and no polynomial is expanded or divided, so depth costs no accuracy.

class ShapKernel {
 public:
  explicit ShapKernel(const ShapBlock& block) : block_(block) {}

  /// Adds one component's values, as far as they come from `points`.
  void tour(std::size_t component, Span<const QuadraturePoint> points) {
    component_ = component;
    count_ = points.size();
    for (std::size_t q = 0; q < ShapBlock::kPoints; ++q) {
      const QuadraturePoint& point = points[std::min(q, count_ - 1)];
      at_[q] = point.at;
      rest_[q] = point.rest;
      weight_[q] = point.weight;
      failed_rate_[q] = -1 / point.rest;
      inverse(0)[q] = 1;
    }
    for (std::size_t lane = 0; lane < block_.lanes; lane += kDoubleLanes) {
      store(passed(0) + lane, splat<Longs>(-1));
      for (std::size_t q = 0; q < count_; ++q) {
        store(product(0, q) + lane, splat<Doubles>(1));
        store(sum(0, q) + lane, Doubles{});
      }
    }

    std::size_t depth = 0;
    std::size_t until_poll = kStopsPerPoll;
    const double* value = block_.tour->components[component].values.data();
    for (const std::uint32_t stop : block_.tour->components[component].stops) {
      const ShapEdge& edge = block_.tour->edges[stop];
      for (; depth >= edge.depth; --depth) ascend(*block_.path[depth]);
      if (edge.to_leaf) {
        descend<true>(edge, *value++);
      } else {
        descend<false>(edge, 0);
        block_.path[++depth] = &edge;
      }
      if (--until_poll > 0) continue;
      block_.worker->poll();
      until_poll = kStopsPerPoll;
    }
    for (; depth > 0; --depth) ascend(*block_.path[depth]);
  }

 private:
  static constexpr std::size_t kStopsPerPoll = 1 << 14;

  // What the stack holds for each depth. All but inverse() and rates() are by lane.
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

  /// A leaf needs no place on the stack: it is credited at once.
  template <bool IsLeaf>
  void descend(const ShapEdge& edge, double value) const {
    // By point, for a row that passes this test and for one that fails here first.
    double pass_factor[ShapBlock::kPoints];
    double fail_factor[ShapBlock::kPoints];
    double* pass_rate = rates(edge.depth);
    double* fail_rate = pass_rate + ShapBlock::kPoints;
    const double z = edge.share_before * edge.share;
    const std::size_t count = count_;
    for (std::size_t q = 0; q < count; q += kDoubleLanes) {
      const Doubles failing = z * load<Doubles>(rest_ + q);
      const Doubles f = failing + load<Doubles>(at_ + q);
      const auto inverse_before = load<Doubles>(inverse(edge.earlier) + q);
      const Doubles rate_before = (1 - edge.share_before) * inverse_before;
      const Doubles own_inverse = 1 / f;
      const auto weight = load<Doubles>(weight_ + q);
      store(inverse(edge.depth) + q, own_inverse);
      store(pass_factor + q, f * inverse_before);
      store(fail_factor + q, failing * inverse_before);
      store(pass_rate + q, weight * ((1 - z) * own_inverse - rate_before));
      store(fail_rate + q, weight * (load<Doubles>(failed_rate_ + q) - rate_before));
    }

    const double* cells = block_.cells + edge.column * block_.lanes;
    const auto threshold = splat<Doubles>(edge.threshold);
    const auto share = splat<Doubles>(edge.share);
    const auto missing_left = splat<Longs>(edge.missing_left ? -1 : 0);
    const auto flip = splat<Longs>(edge.left ? 0 : -1);
    const double* above = product(edge.depth - 1, 0);
    double* here = IsLeaf ? sum(edge.depth - 1, 0) : product(edge.depth, 0);
    const double* passed_before = passed(edge.earlier);
    double* passed_here = passed(edge.depth);
    double* credits = credit(edge);
    for (std::size_t lane = 0, lanes = block_.lanes; lane < lanes; lane += kDoubleLanes) {
      const auto cell = load<Doubles>(cells + lane);
      const Longs left = (cell <= threshold) | (missing_left & ~(cell > threshold));
      const auto before = load<Longs>(passed_before + lane);
      const Longs now = before & (left ^ flip);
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

  ShapBlock block_;
  std::size_t component_ = 0;
  std::size_t count_ = 0;  // Of the points, by which the arrays go.
  double at_[ShapBlock::kPoints] = {};
  double rest_[ShapBlock::kPoints] = {};
  double weight_[ShapBlock::kPoints] = {};
  double failed_rate_[ShapBlock::kPoints] = {};  // (o - z) / f where o = 0.
};

/// Adds one tree's SHAP values to a block. The points go a few at a time, which bounds the stack.
inline void add_shap_values(const ShapBlock& block) {
  ShapKernel kernel(block);
  const std::vector<QuadraturePoint>& rule = block.tour->rule;
  for (std::size_t component = 0; component < block.width; ++component) {
    if (block.tour->components[component].stops.empty()) continue;
    for (std::size_t q = 0; q < rule.size(); q += ShapBlock::kPoints) {
      block.worker->poll();
      kernel.tour(component, {rule.data() + q, std::min(ShapBlock::kPoints, rule.size() - q)});
    }
  }
}
