#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <memory>
#include <stdexcept>

#include "urwald/exchange/level_tests.hpp"
#include "urwald/exchange/merge.hpp"
#include "urwald/exchange/node_arrays.hpp"

namespace urwald::exchange_test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;
using ::testing::ThrowsMessage;

Schema one_number() { return {Task::regression, {Feature{}}, {Output{}}}; }

/// Splits at 5 and then at 2, numbered in preorder, where siblings are not adjacent.
NodeArrays three_leaves() {
  NodeArrays arrays;
  arrays.left = {1, 2, -1, -1, -1};
  arrays.right = {4, 3, -1, -1, -1};
  arrays.feature = {0, 0, -1, -1, -1};
  arrays.threshold = {5, 2, 0, 0, 0};
  arrays.missing_left = {0, 1, 0, 0, 0};
  arrays.weight = {0, 0, 1, 3, 4};
  arrays.values = {0, 0, 8, 16, 2};
  return arrays;
}

Forest forest_of(std::uint64_t seed, std::uint64_t table) {
  NodeArrays arrays = three_leaves();
  arrays.seed = seed;
  Forest forest;
  forest.schema = one_number();
  forest.trees = {std::make_shared<const Tree>(from_arrays(arrays, forest.schema, 1))};
  forest.table_fingerprint = table;
  forest.sampling.rows = 8;
  return forest;
}

TEST(NodeArrays, InnerNodesSumUpTheirLeaves) {
  const NodeArrays arrays = to_arrays(from_arrays(three_leaves(), one_number(), 1), 1);
  EXPECT_THAT(arrays.left, ElementsAre(1, 3, -1, -1, -1));
  EXPECT_THAT(arrays.missing_left, ElementsAre(0, 1, 0, 0, 0));
  EXPECT_THAT(arrays.weight, ElementsAre(8, 4, 4, 1, 3));
  EXPECT_THAT(arrays.values, ElementsAre(8, 14, 2, 8, 16));
  EXPECT_THAT(node_depths(arrays), ElementsAre(0, 1, 1, 2, 2));
}

TEST(NodeArrays, WhatIsNoTreeIsRefused) {
  using Damage = void (*)(NodeArrays&);
  const Damage damages[] = {
      [](NodeArrays& a) { a.left[1] = 0; },
      [](NodeArrays& a) { a.right[1] = 5; },
      [](NodeArrays& a) { a.right[1] = -1; },
      [](NodeArrays& a) { a.feature[0] = 1; },
      [](NodeArrays& a) { a.threshold[0] = std::nan(""); },
      [](NodeArrays& a) { a.weight[2] = -1; },
      [](NodeArrays& a) { a.values.pop_back(); },
      [](NodeArrays& a) { a.level_orders = {{0, {0, 1}}}; },
  };
  for (const Damage damage : damages) {
    NodeArrays arrays = three_leaves();
    damage(arrays);
    EXPECT_THROW(from_arrays(arrays, one_number(), 1), std::invalid_argument);
  }
}

TEST(LevelTests, ListTheLevelsThatArriveAndLeaveTheMissingWay) {
  Schema schema = one_number();
  schema.features[0] = {"", FeatureKind::categorical, {"a", "b", "c", "d", "e", "f", "g"}, ""};
  NodeArrays arrays = three_leaves();
  arrays.level_orders = {{0, {5, 6, LevelOrder::kUnseen, 0, 3, 6, 2}}};
  const LevelTests tests = level_tests(from_arrays(arrays, schema, 1), schema);
  EXPECT_THAT(tests.begin, ElementsAre(0, 4, 0, 0, 0));
  EXPECT_THAT(tests.end, ElementsAre(4, 6, 0, 0, 0));
  EXPECT_THAT(tests.levels, ElementsAre(0, 3, 4, 6, 0, 4));
}

TEST(NodeArrays, LeavesMustFitTheClasses) {
  const Schema schema{Task::classification, {Feature{}}, {Output{{"a", "b"}, {}, {}}}};
  EXPECT_THAT([&] { from_arrays(three_leaves(), schema, 1); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("one for each class")));
}

TEST(Merge, KeepsOnlyTheMetadataThatAllShare) {
  Forest a = forest_of(1, 7);
  Forest b = forest_of(2, 7);
  a.metadata = {{"owner", "ops"}, {"score", "0.9"}, {"note", ""}};
  b.metadata = {{"owner", "ops"}, {"score", "0.8"}};
  EXPECT_THAT(merge({a, b}).metadata, ElementsAre(Pair("owner", "ops")));
}

TEST(Merge, KeepsTheBagsOnlyOfOneTable) {
  const Forest same = merge({forest_of(1, 7), forest_of(2, 7)});
  EXPECT_EQ(same.trees.size(), 2U);
  EXPECT_EQ(same.sampling.rows, 8U);
  const Forest mixed = merge({forest_of(1, 7), forest_of(1, 9)});
  EXPECT_EQ(mixed.sampling.rows, 0U);
  EXPECT_EQ(mixed.table_fingerprint, 0U);
}

TEST(Merge, NamesWhatItRefuses) {
  Forest renamed = forest_of(2, 7);
  renamed.schema.features[0].name = "age";
  const auto with = [](const Forest& other) { return [=] { merge({forest_of(1, 7), other}); }; };
  EXPECT_THAT(with(renamed), ThrowsMessage<std::invalid_argument>(HasSubstr("'age'")));
  Forest own_leaves = forest_of(2, 7);
  own_leaves.estimates_target = false;
  EXPECT_THAT(with(own_leaves), ThrowsMessage<std::invalid_argument>(HasSubstr("leaf values")));
  EXPECT_THAT(with(forest_of(1, 7)), ThrowsMessage<std::invalid_argument>(HasSubstr("duplicate")));
  EXPECT_THAT(with(forest_of(1, 0)), ThrowsMessage<std::invalid_argument>(HasSubstr("duplicate")));
}

}  // namespace
}  // namespace urwald::exchange_test
