#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "urwald/inspect/permutation_importance.hpp"
#include "urwald/inspect/shap.hpp"
#include "urwald/inspect/standard_error.hpp"
#include "urwald/predict/predict.hpp"
#include "urwald/train/trainer.hpp"

namespace urwald::explain_test {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

/// y follows a number and a category, both with gaps; one column is noise and one is constant.
class Explain : public testing::Test {
 protected:
  static constexpr std::size_t kRows = 300;
  static constexpr std::size_t kColumns = 4;

  Explain() {
    detail::Random random(1);
    const auto with_gaps = [&](double cell) {
      return random.below(10) == 0 ? std::numeric_limits<double>::quiet_NaN() : cell;
    };
    for (std::size_t row = 0; row < kRows; ++row) {
      const double number = random.uniform();
      const std::uint32_t level = random.below(3);
      cells.insert(cells.end(), {with_gaps(number), with_gaps(level), random.uniform(), 7});
      y.push_back(4 * number + (level == 1 ? 1 : 0));
    }
    data.table = Table::row_major(cells.data(), kRows, kColumns);
    data.schema = {Task::regression, std::vector<Feature>(kColumns), {Output{}}};
    data.schema.features[1] = {"", FeatureKind::categorical, {"a", "b", "c"}, ""};
    data.values = y;
    Options options;
    options.trees = 40;
    forest = fit(data, options);
  }

  std::vector<double> cells;
  std::vector<double> y;
  Dataset data;
  Forest forest;
};

TEST(Quadrature, IntegratesEveryPowerBelowTwiceItsPoints) {
  for (const std::size_t points : {1, 2, 5, 24, 501}) {
    const auto rule = detail::gauss_legendre(points);
    for (const std::size_t power : {std::size_t{0}, points, 2 * points - 1}) {
      double integral = 0;
      for (const auto& point : rule) integral += point.weight * std::pow(point.at, power);
      EXPECT_NEAR(integral * static_cast<double>(power + 1), 1, 1e-12) << points << " " << power;
    }
  }
}

TEST_F(Explain, ShapValuesAddUpToThePrediction) {
  const ShapValues shap = shap_values(forest, data.table);
  std::vector<double> sums;
  for (auto row = shap.values.begin(); row != shap.values.end(); row += kColumns) {
    sums.push_back(std::accumulate(row, row + kColumns, shap.base[0]));
  }
  EXPECT_THAT(sums, Pointwise(DoubleNear(1e-12), predict(forest, data.table)));
}

TEST_F(Explain, AnExplainerGivesTheSameBitsWhateverItKeeps) {
  const std::vector<double> all = shap_values(forest, data.table).values;
  for (const std::size_t bytes : {0, 50'000, 1 << 28}) {
    const ShapExplainer explainer(forest, bytes);
    for (std::size_t row = 0; row < 20; ++row) {
      const double* expected = &all[row * kColumns];
      EXPECT_EQ(explainer.values(Table::row_major(&cells[row * kColumns], 1, kColumns)).values,
                std::vector(expected, expected + kColumns));
    }
    EXPECT_EQ(explainer.values(data.table).values, all);
  }
}

TEST_F(Explain, KeptToursStayWithinTheirBytes) {
  const detail::KeptTours kept(forest.trees.size(), 50'000);
  detail::shap_values(forest, Table::row_major(cells.data(), 1, kColumns), kept, {});
  std::size_t bytes = 0;
  for (std::size_t tree = 0; tree < forest.trees.size(); ++tree) {
    if (const detail::ShapTour* tour = kept.find(tree)) bytes += tour->bytes();
  }
  EXPECT_FALSE(kept.has_all());
  EXPECT_THAT(bytes, testing::AllOf(testing::Gt(25'000U), testing::Le(50'000U)));
}

TEST_F(Explain, PermutationImportanceRanksTheColumns) {
  ImportanceOptions options;
  options.per_row = true;
  const Importance importance = permutation_importance(forest, data, options);
  EXPECT_GT(importance.mean[0], importance.mean[1]);
  EXPECT_GT(importance.mean[1], 3 * std::abs(importance.mean[2]));
  EXPECT_EQ(importance.normalized[3], 0);
  EXPECT_EQ(importance.per_row.size(), kRows * kColumns);

  cells[2] += 1;
  EXPECT_THROW(permutation_importance(forest, data), std::invalid_argument);
}

TEST_F(Explain, AMetricOfOnesOwnEqualsTheBuiltInLoss) {
  ImportanceOptions options;
  options.metric = [&](const ScoredRows& scored) {
    double sum = 0;
    for (std::size_t i = 0; i < scored.rows.size(); ++i) {
      sum += std::pow(scored.answers[i] - y[scored.rows[i]], 2);
    }
    return sum / static_cast<double>(scored.rows.size());
  };
  EXPECT_THAT(permutation_importance(forest, data, options).per_tree,
              Pointwise(DoubleNear(1e-12), permutation_importance(forest, data).per_tree));
}

TEST_F(Explain, OverlappingGroupsScoreAsTheyDoAlone) {
  ImportanceOptions options;
  options.groups = {{0, 1}, {1}, {0}};
  const std::vector<double> together = permutation_importance(forest, data, options).mean;
  const std::vector<double> alone = permutation_importance(forest, data).mean;
  EXPECT_GT(together[0], alone[0]);
  EXPECT_NEAR(together[1], alone[1], 1e-12);
  EXPECT_NEAR(together[2], alone[0], 1e-12);
}

TEST_F(Explain, StandardErrorsArePositiveAndOfTheTreesScale) {
  const std::vector<double> errors = standard_error(forest, data.table).values;
  const std::vector<double> spread = predict_std(forest, data.table);
  for (std::size_t row = 0; row < kRows; ++row) {
    EXPECT_GT(errors[row], 0);
    EXPECT_LT(errors[row], 1.001 * spread[row]);
  }
  const Table first_row = Table::row_major(cells.data(), 1, kColumns);
  EXPECT_EQ(standard_error(forest, first_row).values[0], errors[0]);
}

}  // namespace
}  // namespace urwald::explain_test
