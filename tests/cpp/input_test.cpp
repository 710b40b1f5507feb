#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "random_problem.hpp"
#include "refusal.hpp"
#include "urwald/inspect/out_of_bag.hpp"
#include "urwald/train/blank_forest.hpp"
#include "urwald/train/warm_start.hpp"

namespace urwald::input_test {
namespace {

using namespace test;  // NOLINT(google-build-using-namespace)

TEST(Input, ErrorsNameTheCause) {
  using Change = void (*)(Problem&, Options&);
  const std::vector<std::pair<std::string, Change>> cases{
      {"y contains NaN, first in row 2", [](auto& p, auto&) { p.values[2] = kNaN; }},
      {"y has 3 values", [](auto& p, auto&) { p.values.pop_back(); }},
      {"row 1 has -1", [](auto& p, auto&) { p.weights = {1, -1, kNaN, 1}; }},
      {"sample_weight is zero", [](auto& p, auto&) { p.weights = {0, 0, 0, 0}; }},
      {"groups has 1 entries", [](auto& p, auto&) { p.groups = {1}; }},
      {"too many trees", [](auto&, auto& o) { o.trees = kMaxTrees + 1; }},
      {"min_samples_leaf", [](auto&, auto& o) { o.min_samples_leaf = 0; }},
      {"ccp_alpha", [](auto&, auto& o) { o.ccp_alpha = kNaN; }},
      {"limit of 2000000000 draws", [](auto&, auto& o) { o.sample_share = 1e9; }},
      {"needs classification", [](auto&, auto& o) { o.sampling = Sampling::balanced; }},
      {"monotonic_cst has 2", [](auto&, auto& o) { o.monotonic = {1, 1}; }},
  };
  for (const auto& test : cases) {
    Problem problem(4, 1, 0);
    Options options;
    test.second(problem, options);
    EXPECT_THAT([&] { detail::blank_forest(problem.dense(), options, {}); }, refusal(test.first));
  }
}

TEST(Input, PastALimitNoCellIsRead) {
  const auto refuses = [](const Table& table, const Schema& schema, const char* message) {
    const Dataset data{table, schema, {}, {}, {}, {}};
    EXPECT_THAT([&] { detail::blank_forest(data, {}, {}); }, refusal(message));
  };
  const auto unreadable = [](std::size_t rows, std::size_t columns) {
    return Table::row_major<float>(nullptr, rows, columns);
  };
  Schema schema = Problem(1, 1, 2).schema;
  refuses(unreadable(kMaxRows + 1, 1), schema, "rows: 2000000001, and the limit is 2000000000");
  refuses(unreadable(1, kMaxColumns + 1), schema, "columns: 16777217, and the limit is 16777216");
  schema.outputs[0].classes.resize(kMaxClasses + 1);
  refuses(unreadable(1, 1), schema, "classes: 1048577, and the limit is 1048576");
  schema.outputs.assign(kMaxOutputs + 1, {});
  refuses(unreadable(1, 1), schema, "outputs: 65537, and the limit is 65536");
  schema.outputs.resize(1);
  schema.features[0].levels.resize(kMaxLevels + 1);
  EXPECT_THAT([&] { detail::check_sizes(unreadable(1, 1), schema); },
              refusal("levels in column 0: 16777217"));
}

TEST(Input, ASchemaMustNotContradictItself) {
  Problem problem(4, 1, 0);
  problem.schema.outputs[0].classes = {"a", "b"};
  EXPECT_THAT([&] { fit(problem.dense()); }, refusal("regression, but an output has classes"));
  problem.schema.features[0].levels = {"a"};
  EXPECT_THAT([&] { fit(problem.dense()); }, refusal("column 0 is numeric, but has levels"));
}

TEST(Input, AFittedForestRefusesDataOfAnotherShapeOrTask) {
  Options options;
  options.trees = 2;
  const Forest forest = fit(Problem(4, 2, 2).dense(), options);
  const Problem narrower(4, 1, 2);
  EXPECT_THAT([&] { extend(*make_trainer(narrower.dense(), options), forest, 2, 1); },
              refusal("the number of features"));
  // Its values are the same numbers as the labels, so the fingerprints agree.
  EXPECT_THAT([&] { out_of_bag(forest, Problem(4, 2, 0).dense()); },
              refusal("fitted for classification"));
}

TEST(Input, APlanFromAFileIsChecked) {
  SamplingPlan plan;
  plan.rows = 2;
  plan.groups = {0, 2};
  EXPECT_THROW(check_plan(plan), std::invalid_argument);
  plan.groups = {0, 1};
  plan.class_weights = {1, 2};
  EXPECT_THROW(check_plan(plan), std::invalid_argument);
  plan.labels = {0, 2};
  EXPECT_THROW(check_plan(plan), std::invalid_argument);
  plan.labels = {0, 1};
  EXPECT_NO_THROW(check_plan(plan));
}

}  // namespace
}  // namespace urwald::input_test
