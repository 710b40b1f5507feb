// The two steps of growing a tree, on one node. An item is a row of the node.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "generated.hpp"
#include "urwald/split/fused_search.hpp"
#include "urwald/train/grower.hpp"

namespace urwald::bench {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace)

constexpr std::int32_t kRanks = 1 << 16;

/// A node of two classes and of values that rise with the row, and columns that echo them faintly.
struct Node {
  PlaneLayout layout;
  Frame frame;
  std::vector<std::vector<std::int32_t>> ranks;
  std::vector<RankColumn> columns;

  Node(std::size_t rows, std::size_t features, Random& random) : ranks(features) {
    layout.labels = layout.add(1);
    layout.values = layout.add(2);
    layout.draws = layout.add(1);
    frame.allocate(rows, layout);
    for (std::size_t i = 0; i < rows; ++i) {
      const double value = static_cast<double>(i) / static_cast<double>(rows);
      std::uint32_t halves[2];
      std::memcpy(halves, &value, sizeof value);
      frame.plane(layout.labels)[i] = value < 0.5 ? 0 : 1;
      for (const int h : {0, 1}) frame.plane(layout.values + h)[i] = halves[h];
      frame.plane(layout.draws)[i] = 1 + random.below(2);
    }
    for (std::vector<std::int32_t>& own : ranks) {
      own.assign(padded(rows) + kPadding, kMissingRank);
      for (std::size_t i = 0; i < rows; ++i) {
        own[i] = static_cast<std::int32_t>(random.below(kRanks) + i * kRanks / rows / 4);
      }
      const auto [low, high] = std::minmax_element(own.data(), own.data() + rows);
      const auto slot = static_cast<std::uint32_t>(columns.size());
      columns.push_back({own.data(), *low, *high, false, slot, slot});
    }
  }
};

/// Takes turns with many small nodes, or the processor would learn the branches of one by heart.
void split_search(benchmark::State& state, Fused criterion) {
  constexpr std::size_t kFeatures = 4;
  const auto rows = static_cast<std::size_t>(state.range(0));
  Random random(1);
  std::vector<Node> nodes;
  while (nodes.size() * rows < 8192) nodes.emplace_back(rows, kFeatures, random);
  const auto search = URWALD_DISPATCH(make_fused_search)({criterion, true, 2, rows, false});
  parallel_for(1, kOneThread, [&](std::size_t, const Worker& worker) {
    std::size_t turn = 0;
    for ([[maybe_unused]] auto round : state) {
      const Node& node = nodes[turn++ % nodes.size()];
      BestCut best(search->open(node.frame.rows(node.layout)).scale);
      search->scan(node.columns, {}, best, worker);
      benchmark::DoNotOptimize(best);
    }
  });
  state.SetItemsProcessed(state.iterations() * state.range(0));
}
BENCHMARK_CAPTURE(split_search, gini, Fused::gini)->Range(8, 1 << 18);
BENCHMARK_CAPTURE(split_search, entropy, Fused::entropy)->Range(8, 1 << 18);
BENCHMARK_CAPTURE(split_search, squared_error, Fused::squared_error)->Range(8, 1 << 18);

template <class Partitioner>
void divide(benchmark::State& state) {
  const auto rows = static_cast<std::size_t>(state.range(0));
  Random random(1);
  Node node(rows, 1, random);
  Partitioner partitioner(node.layout);
  Frame smaller;
  for ([[maybe_unused]] auto round : state) {
    node.frame.count = rows;
    benchmark::DoNotOptimize(
        partitioner.divide(node.frame, node.columns[0], kRanks / 2, false, smaller));
  }
  state.SetItemsProcessed(state.iterations() * state.range(0));
}

void partition(benchmark::State& state) {
#ifdef __x86_64__
  if (active_isa() == Isa::avx512) return divide<avx512::Partitioner>(state);
  if (active_isa() == Isa::avx2) return divide<avx2::Partitioner>(state);
#endif
  divide<baseline::Partitioner>(state);
}
BENCHMARK(partition)->Range(8, 1 << 18);

}  // namespace
}  // namespace urwald::bench
