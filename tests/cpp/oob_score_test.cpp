#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstddef>
#include <numeric>
#include <vector>

#include "random_problem.hpp"
#include "refusal.hpp"
#include "urwald/inspect/out_of_bag.hpp"
#include "urwald/predict/predict.hpp"
#include "urwald/train/trainer.hpp"

namespace urwald::oob_score_test {
namespace {

using namespace test;  // NOLINT(google-build-using-namespace)

TEST(OobScores, TheErrorOfAWideTableAddsUpAllItsBlocks) {
  constexpr std::size_t kRows = 5000;
  constexpr std::size_t kColumns = 20'000;  // So many that a block is 64 rows.
  Problem problem(kRows, 1, 0);
  std::iota(problem.cells.begin(), problem.cells.end(), 1);
  problem.values = problem.cells;
  Dataset data = problem.sparse();
  data.table = Table::from_sparse(data.table.sparse(), kRows, kColumns);
  data.schema.features.resize(kColumns);
  Options options;
  options.trees = 1;
  options.max_depth = 3;
  const Forest forest = fit(data, options);

  Bag bag;
  Bagger(forest.sampling).draw(forest.trees[0]->seed(), bag);
  const std::vector<double> answers = predict(forest, data.table);
  double squares = 0;
  double rows = 0;
  for (std::size_t row = 0; row < kRows; ++row) {
    if (bag.draws[row] > 0) continue;
    squares += std::pow(answers[row] - problem.values[row], 2);
    ++rows;
  }
  const double error = out_of_bag(forest, data, {1, {}}).error;
  EXPECT_NEAR(error, squares / rows, 1e-12 * error);
  EXPECT_EQ(out_of_bag(forest, data, {2, {}}).error, error);
}

TEST(OobScores, TheScoreDoesNotDependOnTheTargetsUnit) {
  Problem problem(200, 1, 0);
  std::iota(problem.cells.begin(), problem.cells.end(), 0);
  Options options;
  options.trees = 10;
  const auto score = [&](double unit) {
    for (std::size_t row = 0; row < 200; ++row)
      problem.values[row] = std::sin(problem.cells[row] / 3) * unit;
    return out_of_bag(fit(problem.dense(), options), problem.dense()).score;
  };
  for (const Aggregation aggregation : {Aggregation::mean, Aggregation::oob_weighted}) {
    options.aggregation = aggregation;
    const double plain = score(1);
    EXPECT_LT(plain, 0.999);
    for (const double unit : {0x1p-900, 0x1p990}) EXPECT_NEAR(score(unit), plain, 1e-12);
  }
  EXPECT_THAT([&] { score(1e305); }, refusal("y is too large: row 1"));
}

}  // namespace
}  // namespace urwald::oob_score_test
