// Path-dependent TreeSHAP as an integral.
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

#include "urwald/inspect/shap_stack.simd.hpp"
// The kernels build on the stack.
#include "urwald/inspect/shap_row.simd.hpp"
#include "urwald/inspect/shap_rows.simd.hpp"

/// Adds one component's values, as far as they come from `points`.
template <class Kernel>
[[gnu::flatten]] void follow_tour(const ShapBlock& block, std::size_t component,
                                  Span<const QuadraturePoint> points) {
  constexpr std::size_t kStopsPerPoll = 1 << 14;
  const Kernel kernel(block, component, points);
  kernel.start();
  const ShapEdge* const edges = block.tour->edges.data();
  const ShapEdge** const path = block.path;
  std::size_t depth = 0;
  std::size_t until_poll = 1;
  const double* value = block.tour->components[component].values.data();
  for (const std::uint32_t stop : block.tour->components[component].stops) {
    const ShapEdge& edge = edges[stop];
    for (; depth >= edge.depth; --depth) kernel.ascend(*path[depth]);
    if (edge.to_leaf) {
      kernel.template descend<true>(edge, *value++);
    } else {
      kernel.template descend<false>(edge, 0);
      path[++depth] = &edge;
    }
    if (--until_poll > 0) continue;
    block.worker->poll();
    until_poll = kStopsPerPoll;
  }
  for (; depth > 0; --depth) kernel.ascend(*path[depth]);
}

/// Adds one tree's SHAP values to a block. The points go a few at a time, which bounds the stack.
inline void add_shap_values(const ShapBlock& block) {
  const auto follow = block.lanes == 1 ? follow_tour<ShapOfRow> : follow_tour<ShapOfRows>;
  const std::vector<QuadraturePoint>& rule = block.tour->rule;
  for (std::size_t component = 0; component < block.width; ++component) {
    if (block.tour->components[component].stops.empty()) continue;
    for (std::size_t q = 0; q < rule.size(); q += ShapBlock::kPoints) {
      follow(block, component, {rule.data() + q, std::min(ShapBlock::kPoints, rule.size() - q)});
    }
  }
}
