// What happens before a tree grows. An item is a cell of the table, or a row of a bag.

#include <benchmark/benchmark.h>

#include <cstdint>
#include <numeric>
#include <vector>

#include "generated.hpp"
#include "urwald/data/fingerprint.hpp"
#include "urwald/data/packed_table.hpp"
#include "urwald/train/bagging.hpp"

namespace urwald::bench {
namespace {

void shapes(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgNames({"rows", "columns", "distinct"})->Unit(benchmark::kMicrosecond);
  benchmark->Args({560, 9, 10})->Args({100, 12'625, 0})->Args({1000, 100, 0});
  benchmark->Args({16'000, 16, 0})->Args({39'000, 14, 5000})->Args({200'000, 28, 0});
  benchmark->Args({56'000, 784, 256});
}

template <class T>
void rank_and_pack(benchmark::State& state) {
  const Generated<T> table(state.range(0), state.range(1), Task::regression, state.range(2));
  std::vector<std::uint32_t> rows(state.range(0));
  std::iota(rows.begin(), rows.end(), 0);
  for ([[maybe_unused]] auto round : state) {
    const detail::PackedTable packed(detail::CellReader(table.data, rows), 3, kOneThread);
    benchmark::DoNotOptimize(packed.row(0));
  }
  state.SetItemsProcessed(state.iterations() * state.range(0) * state.range(1));
}
BENCHMARK(rank_and_pack<float>)->Apply(shapes);
BENCHMARK(rank_and_pack<std::uint8_t>)->Args({56'000, 784, 256})->Unit(benchmark::kMicrosecond);

void fingerprint_table(benchmark::State& state) {
  const Generated table(state.range(0), state.range(1), Task::regression, state.range(2));
  for ([[maybe_unused]] auto round : state) {
    benchmark::DoNotOptimize(fingerprint(table.data.table, table.data.schema, kOneThread));
  }
  state.SetItemsProcessed(state.iterations() * state.range(0) * state.range(1));
}
BENCHMARK(fingerprint_table)->Apply(shapes);

void draw_bag(benchmark::State& state) {
  Generated table(state.range(0), 2);
  std::vector<double> weights(state.range(1) != 0 ? state.range(0) : 0);
  std::iota(weights.begin(), weights.end(), 1);
  table.data.weights = weights;
  const SamplingPlan plan = plan_sampling(table.data, {});
  const Bagger bagger(plan);
  Bag bag;
  std::uint64_t seed = 0;
  for ([[maybe_unused]] auto round : state) {
    bagger.draw(++seed, bag);
    benchmark::DoNotOptimize(bag.draws.data());
  }
  state.SetItemsProcessed(state.iterations() * state.range(0));
}
BENCHMARK(draw_bag)->ArgsProduct({{560, 39'000, 460'000}, {0, 1}})->ArgNames({"rows", "weighted"});

}  // namespace
}  // namespace urwald::bench
