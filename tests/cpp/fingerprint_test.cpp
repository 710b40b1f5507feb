#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "random_problem.hpp"
#include "refusal.hpp"
#include "urwald/train/blank_forest.hpp"

namespace urwald::fingerprint_test {
namespace {

using namespace test;  // NOLINT(google-build-using-namespace)
using ::testing::ElementsAre;

TEST(Fingerprints, DependOnTheValuesAlone) {
  Random random(3);
  Problem problem(9000, 11, 2);
  for (double& cell : problem.cells)
    cell = one_of(random, {0.0, -0.0, 0.0, 1.0, -2.5, kNaN, -kNaN});
  std::vector<float> transposed(problem.cells.size());
  for (std::size_t i = 0; i < transposed.size(); ++i)
    transposed[i] = static_cast<float>(problem.cell(i % 9000, i / 9000));
  for (const bool levels : {false, true}) {
    if (levels) problem.set_levels(4, 2);
    if (levels) problem.cell(0, 4) = -1, transposed[std::size_t{4} * 9000] = NAN;
    const std::uint64_t plain = fingerprint(problem.dense().table, problem.schema, {1, {}});
    EXPECT_EQ(fingerprint(problem.sparse().table, problem.schema, {2, {}}), plain);
    EXPECT_EQ(fingerprint(Table::column_major(transposed.data(), 9000, 11), problem.schema), plain);
  }
}

TEST(Fingerprints, RefuseOtherData) {
  Problem problem(50, 1, 2);
  std::fill_n(problem.labels.begin(), 5, 1);
  std::iota(problem.cells.begin(), problem.cells.end(), 0);
  const Forest forest = detail::blank_forest(problem.dense(), {}, {});
  EXPECT_THAT(forest.schema.outputs[0].prior, ElementsAre(0.9, 0.1));
  const auto check = [&] { require_training_data(forest, problem.dense()); };
  EXPECT_NO_THROW(check());
  problem.labels[49] = 1;
  EXPECT_THAT(check, refusal("y is not"));
  std::swap(problem.cells[20], problem.cells[21]);
  EXPECT_THAT(check, refusal("X is not"));
}

}  // namespace
}  // namespace urwald::fingerprint_test
