// The ranked tables that trees read: packed and sparse.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "oracle.hpp"
#include "random_problem.hpp"
#include "urwald/data/packed_table.hpp"
#include "urwald/data/sparse_table.hpp"
#include "urwald/train/trainer.hpp"

namespace urwald::ranked_table_test {
namespace {

using namespace test;  // NOLINT(google-build-using-namespace)
using detail::Isa;

/// Every cell must come back from its rank, and ranks must rise with the values.
void expect_packed_faithfully(const Dataset& data, Random& random) {
  std::vector<std::uint32_t> rows(data.table.rows());
  std::iota(rows.rbegin(), rows.rend(), 0);
  const auto isa = std::min(static_cast<Isa>(random.below(3)), detail::best_isa());
  const Isa before = detail::active_isa().exchange(isa);
  const detail::PackedTable packed({data, rows}, one_of(random, {1, 100}), {2, {}});
  detail::active_isa() = before;
  for (std::size_t j = 0; j < data.table.columns(); ++j) {
    const detail::Field field = packed.field(j);
    const detail::Scale& scale = packed.scales()[j];
    for (std::size_t rank = 1; rank < scale.size(); ++rank) ASSERT_LT(scale[rank - 1], scale[rank]);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::uint32_t word = detail::load_word(packed.row(i) + field.byte);
      const int rank = static_cast<int>(word >> field.shift & field.mask) - field.bias;
      const double cell = data.table.at(rows[i], j);
      ASSERT_TRUE(std::isnan(cell) ? rank == -1 : rank >= 0 && scale[rank] == cell) << j << cell;
    }
  }
}

TEST(PackedTables, HoldEveryCell) {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const std::size_t rows = seed == 0 ? 70'000 : 1 + random.below(one_of(random, {9, 300, 3000}));
    Problem problem(rows, seed == 0 ? 6 : 1 + random.below(30), 0);
    std::vector<double> hidden(rows);
    for (std::size_t j = 0; j < problem.columns(); ++j) {
      for (double& u : hidden) u = random.uniform();
      fill_column(problem, j, hidden, random);
    }
    for (std::size_t row = 0; problem.schema.features[0].levels.empty() && row < rows; ++row) {
      // Values that differ in their last bits alone, between far extremes.
      problem.cell(row, 0) = one_of(random, {1 + 1e-13 * random.uniform(), -1e300, -0.0, 5e-324});
    }
    expect_packed_faithfully(seed % 3 == 1 ? problem.sparse() : problem.dense(), random);
  }
}

TEST(PackedTables, ReadEveryTypeOfCell) {
  Random random(1);
  for (int type = 0; type <= static_cast<int>(DType::u64); ++type) {
    visit_dtype(static_cast<DType>(type), [&](auto zero) {
      std::vector<decltype(zero)> cells(301 * 19);
      for (auto& cell : cells) cell = static_cast<decltype(zero)>(random.next());
      Dataset data = Problem(301, 19, 0).dense();
      data.table = Table::row_major(cells.data(), 301, 19);
      expect_packed_faithfully(data, random);
    });
  }
}

/// With so many more columns, all 0, that the table is kept sparse.
inline Dataset widened(Dataset data) {
  const std::size_t rows = data.table.rows();
  const std::size_t columns = 65 * data.table.columns() + (std::size_t{1} << 20) / rows;
  data.table = Table::from_sparse(data.table.sparse(), rows, columns);
  data.schema.features.resize(columns);
  std::vector<std::uint32_t> all(rows);
  std::iota(all.begin(), all.end(), 0);
  EXPECT_TRUE(detail::SparseTable::suits({data, all}, {}));
  return data;
}

TEST(SparseTables, GiveTheBestSplits) {
  for (std::uint64_t seed = 0; seed < 80 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const std::size_t classes = one_of(random, {0, 0, 2, 2, 5});
    Problem problem = random_problem(300 + random.below(900), classes, random);
    const double zeros = one_of(random, {0.0, 0.7, 0.9, 0.98});
    for (double& cell : problem.cells) cell = chance(random, zeros) ? 0 : cell;
    if (chance(random, 0.3)) problem.weights = random_weights(problem.rows, random);
    for (double& weight : problem.weights) weight = std::max(weight, 1.0);
    const Dataset wide = widened(problem.sparse());

    Options options;
    options.trees = 1;
    options.seed = seed;
    options.max_depth = 10;
    options.max_features = wide.table.columns();
    options.min_samples_leaf = one_of(random, {1, 1, 4});
    options.splitter = one_of(random, {Splitter::best, Splitter::best, Splitter::random});
    if (classes <= 2 && chance(random, 0.4)) {
      options.monotonic.resize(wide.table.columns());
      options.monotonic.back() = 1;  // Constrains nothing, but calls for the general search.
    }
    const Forest forest = fit(wide, options, {1, {}});
    const Dataset narrow = problem.dense();
    const Fused impurity = classes == 0 ? Fused::squared_error : Fused::gini;
    const Oracle oracle(narrow, options, impurity, forest, 0);
    EXPECT_TRUE(oracle.splits_are_best());
    if (options.splitter == Splitter::best) {
      EXPECT_TRUE(oracle.is_fully_grown());
    }
    const Isa before = detail::active_isa().exchange(Isa::baseline);
    EXPECT_TRUE(same_trees(forest, fit(wide, options, {2, {}})));
    detail::active_isa() = before;
  }
}

}  // namespace
}  // namespace urwald::ranked_table_test
