// Rows on their way down a forest. An item is one row in one tree.

#include <benchmark/benchmark.h>

#include <cstdint>

#include "generated.hpp"
#include "urwald/predict/predict.hpp"
#include "urwald/train/trainer.hpp"

namespace urwald::bench {
namespace {

void traversal(benchmark::State& state) {
  constexpr std::int64_t kTrees = 32;
  const Generated table(40'000, 16);
  Options options;
  options.trees = kTrees;
  options.max_depth = state.range(1);
  const Forest forest = fit(table.data, options);
  const Table& all = table.data.table;
  const std::int64_t rows = state.range(0);
  std::int64_t first = 0;
  for ([[maybe_unused]] auto round : state) {
    // Other rows each time, so that a single row's path is not in the cache.
    first = (first + rows) % (static_cast<std::int64_t>(all.rows()) - rows);
    const float* const cells =
        static_cast<const float*>(all.column(0).data) + first * all.columns();
    benchmark::DoNotOptimize(
        predict_proba(forest, Table::row_major(cells, rows, all.columns()), kOneThread));
  }
  state.SetItemsProcessed(state.iterations() * rows * kTrees);
}
BENCHMARK(traversal)->ArgsProduct({{1, 256, 20'000}, {8, 64}})->ArgNames({"rows", "max_depth"});

}  // namespace
}  // namespace urwald::bench
