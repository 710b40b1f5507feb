// Every way down a packed tree against a plain walk of its draft.

#include "urwald/predict/predict.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <new>

#include "urwald/predict/decision_path.hpp"

namespace {
std::atomic<std::size_t> allocations{0};
}  // namespace

// NOLINTBEGIN: counts allocations.
[[gnu::noinline]] void* operator new(std::size_t size) {
  ++allocations;
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
void* operator new(std::size_t size, const std::nothrow_t&) noexcept { return std::malloc(size); }
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
// NOLINTEND

namespace urwald::predict_test {
namespace {

using detail::Random;

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr std::uint32_t kLevels = 5;
constexpr std::uint32_t kClasses = 3;

/// Cells and thresholds both come from these, so they often meet or miss by one double or float.
double awkward_number(Random& random) {
  constexpr std::array<double, 12> kCentres{0,     1,      2,       0.1,  1.7e9,  1e-7,
                                            1e300, 1e-320, 0x1p128, kInf, 0x1p24, 0x1.fffffep127};
  const double centre = kCentres[random.below(kCentres.size())] * (random.below(3) == 0 ? -1 : 1);
  const double toward = random.below(2) == 0 ? kInf : -kInf;
  const std::array<double, 4> near{
      centre, centre, std::nextafter(centre, toward),
      std::nextafter(static_cast<float>(centre), static_cast<float>(toward))};
  return near[random.below(near.size())];
}

struct Shape {
  std::size_t columns = 6;
  std::size_t trees = 7;
  std::size_t splits = 300;
  bool gaps = false;
  bool levels = false;  ///< Column 1 is categorical and column 2 ordered.
  Task task = Task::classification;
};

/// A random forest with its drafts, and rows for it.
class Case {
 public:
  explicit Case(const Shape& shape, std::size_t rows = 333) : shape_(shape), rows_(rows) {
    forest.schema = {shape.task, std::vector<Feature>(shape.columns), {{}}};
    forest.width = 2;
    if (shape.task == Task::classification) {
      forest.schema.outputs[0].classes.resize(forest.width = kClasses);
    }
    if (shape.levels) {
      forest.schema.features[1] = {"", FeatureKind::categorical, {"a", "b", "c", "d", "e"}, ""};
      forest.schema.features[2] = {"", FeatureKind::ordered, {"a", "b", "c", "d", "e"}, ""};
    }
    for (std::size_t t = 0; t < shape.trees; ++t) {
      drafts.push_back(random_draft(t == 1 ? 0 : shape.splits));
      forest.trees.push_back(std::make_shared<Tree>(drafts.back()));
    }
    cells.resize(rows * shape.columns);
    for (std::size_t i = 0; i < rows * 6; ++i) {
      const std::size_t j = column(i % 6);
      double& cell = cells[i / 6 * shape.columns + j];
      cell = has_levels(j) && random_.below(8) > 0 ? random_.below(6) : awkward_number(random_);
      if (shape.gaps && random_.below(10) == 0) cell = kNan;
    }
  }

  Table table() const { return Table::row_major(cells.data(), rows_, shape_.columns); }

  std::vector<NodeId> path(const Table& table, std::size_t row, std::size_t tree) const {
    const TreeDraft& draft = drafts[tree];
    std::vector<NodeId> nodes{0};
    while (draft.nodes[nodes.back()].left != 0) {
      const TreeDraft::Node& node = draft.nodes[nodes.back()];
      double cell = table.at(row, node.feature);
      bool missing = !forest.schema.features[node.feature].holds(cell);
      if (!missing && shape_.levels && node.feature == 1) {
        cell = draft.level_orders[0].positions[static_cast<std::size_t>(cell)];
        missing = cell == LevelOrder::kUnseen;
      }
      nodes.push_back(node.left + ((missing ? node.missing_left : cell <= node.threshold) ? 0 : 1));
    }
    return nodes;
  }

  void expect_leaves(const Table& table) const {
    std::vector<NodeId> expected;
    for (std::size_t row = 0; row < table.rows(); ++row) {
      for (std::size_t t = 0; t < drafts.size(); ++t)
        expected.push_back(path(table, row, t).back());
      detail::walk_row(
          forest, table, row, [&](std::size_t t, auto, auto, const detail::Word* leaf) {
            EXPECT_EQ(forest.trees[t]->packing().child(*leaf), expected[row * drafts.size() + t]);
          });
    }
    for (const auto name : detail::kIsaNames) {
      detail::active_isa() = detail::isa_at_most(name);
      EXPECT_EQ(apply(forest, table, {1, {}}), expected) << name;
      EXPECT_EQ(leaves_in_blocks(table), expected) << name;
    }
    EXPECT_EQ(apply(forest, table, {3, {}}), expected);
  }

  Forest forest;
  std::vector<TreeDraft> drafts;
  std::vector<double> cells;

 private:
  /// As apply(), which would take a wide table row by row.
  std::vector<NodeId> leaves_in_blocks(const Table& table) const {
    std::vector<NodeId> all(table.rows() * drafts.size());
    detail::for_each_block(forest, table, {1, {}}, 100, [&](detail::LeafFinder& finder, auto&) {
      std::vector<NodeId> leaves(finder.count());
      for (std::size_t t = 0; t < drafts.size(); ++t) {
        finder.find(*forest.trees[t], leaves.data());
        for (std::size_t i = 0; i < leaves.size(); ++i) {
          all[(finder.first() + i) * drafts.size() + t] = leaves[i];
        }
      }
    });
    return all;
  }

  std::uint32_t column(std::uint32_t k) const { return k < 3 ? k : shape_.columns - 6 + k; }
  bool has_levels(std::size_t j) const { return shape_.levels && (j == 1 || j == 2); }

  TreeDraft random_draft(std::size_t splits) {
    TreeDraft draft;
    if (shape_.levels) draft.level_orders.push_back({1, {}});
    for (std::uint32_t level = 0; shape_.levels && level < kLevels; ++level) {
      draft.level_orders[0].positions.push_back(static_cast<int>(random_.below(kLevels + 1)) - 1);
    }
    draft.nodes.resize(1);
    for (std::vector<NodeId> open{0}; !open.empty();) {
      std::swap(open[random_.below(open.size())], open.back());
      TreeDraft::Node& node = draft.nodes[open.back()];
      open.pop_back();
      if (draft.nodes.size() > 2 * splits) {
        write_leaf(draft, node);
        continue;
      }
      node.left = draft.nodes.size();
      node.feature = column(random_.below(6));
      node.threshold =
          has_levels(node.feature) ? random_.below(12) * 0.5 - 0.5 : awkward_number(random_);
      node.missing_left = random_.below(2) == 0;
      open.insert(open.end(), {node.left, node.left + 1});
      draft.nodes.resize(draft.nodes.size() + 2);
    }
    return draft;
  }

  void write_leaf(TreeDraft& draft, TreeDraft::Node& leaf) {
    const bool classifies = shape_.task == Task::classification;
    leaf.weight = 1 + random_.below(9);
    leaf.first_value = draft.values.size();
    leaf.value_count = classifies ? 1 + random_.below(2) : 2;
    const double share = leaf.value_count == 1 ? 1 : random_.uniform();
    const std::uint32_t first = random_.below(kClasses + 1 - leaf.value_count);
    for (std::uint32_t i = 0; i < leaf.value_count; ++i) {
      draft.values.push_back(i == 0 ? share : 1 - share);
      if (classifies) draft.classes.push_back(first + i);
    }
  }

  Shape shape_;
  std::size_t rows_;
  Random random_{7};
};

TEST(Predict, FindsTheLeavesOfDoublesAndFloatsWithAndWithoutGapsAndLevels) {
  for (int variant = 0; variant < 4; ++variant) {
    const Case c({6, 7, 300, variant % 2 == 1, variant >= 2});
    c.expect_leaves(c.table());
    const std::vector<float> floats(c.cells.begin(), c.cells.end());
    c.expect_leaves(Table::row_major(floats.data(), c.table().rows(), 6));
    c.expect_leaves(Table::column_major(floats.data(), c.table().rows(), 6));
  }
}

TEST(Predict, ReadsColumnsOfMixedTypes) {
  const Case c({6, 130, 40, true, true}, 70);
  std::vector<std::int8_t> codes;
  std::vector<std::int64_t> ids;
  for (int i = 0; i < 70; ++i) {
    codes.push_back(static_cast<std::int8_t>(i % 7 - 1));
    ids.push_back((1 << 24) + i % 5 - 2);
  }
  const Column code = Column::of(codes.data());
  const std::array<Column, 6> columns{Column::of(ids.data()), code, code, code, c.table().column(4),
                                      c.table().column(5)};
  c.expect_leaves(Table::from_columns(columns, 70));
}

TEST(Predict, ReadsSparseRowsAndTreesTooWideForOneWord) {
  constexpr std::size_t kColumns = 20'000;
  for (const std::size_t splits : {200, 33'000}) {
    const Case c({kColumns, 3, splits, true, true}, 150);
    EXPECT_EQ(c.forest.trees[0]->packing().wide_slots != nullptr, splits > 200);
    std::vector<std::int64_t> starts{0};
    std::vector<std::int32_t> indices;
    std::vector<double> values;
    for (std::size_t i = 0; i < c.cells.size(); ++i) {
      if (c.cells[i] != 0) {
        indices.push_back(static_cast<std::int32_t>(i % kColumns));
        values.push_back(c.cells[i]);
      }
      if (i % kColumns == kColumns - 1) starts.push_back(static_cast<std::int64_t>(values.size()));
    }
    c.expect_leaves(Table::from_sparse({starts.data(), indices.data(), Column::of(values.data())},
                                       150, kColumns));
  }
}

TEST(Predict, ReadsWideRows) {
  for (const std::size_t columns : {70, 2100}) {
    const Case c({columns, 3, 200}, 40);
    c.expect_leaves(c.table());
    const std::vector<float> floats(c.cells.begin(), c.cells.end());
    c.expect_leaves(Table::row_major(floats.data(), 40, columns));
  }
}

TEST(Predict, FindsTheLeavesOfASubsetOfRows) {
  const Case c({6, 3, 300, true, true});
  const Table table = c.table();
  detail::LeafFinder finder(c.forest.schema, table);
  finder.load(10, 300);
  const std::vector<std::uint32_t> rows{0, 1, 63, 64, 200, 299};
  std::vector<NodeId> leaves(rows.size());
  finder.find(*c.forest.trees[2], rows, leaves.data());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    EXPECT_EQ(leaves[i], c.path(table, 10 + rows[i], 2).back());
  }
}

TEST(Predict, GivesTheMeanOfTheLeavesAloneAndInABatchWithoutAllocating) {
  for (const Task task : {Task::classification, Task::regression}) {
    const Case c({6, 140, 30, true, true, task}, 50);
    const Table table = c.table();
    const std::vector<double> batch = aggregate(c.forest, table);
    for (std::size_t row = 0; row < table.rows(); ++row) {
      std::vector<double> expected(c.forest.width);
      for (std::size_t t = 0; t < c.drafts.size(); ++t) {
        const TreeDraft& draft = c.drafts[t];
        const TreeDraft::Node& leaf = draft.nodes[c.path(table, row, t).back()];
        for (std::size_t i = 0, at = leaf.first_value; i < leaf.value_count; ++i, ++at) {
          expected[draft.classes.empty() ? i : draft.classes[at]] += draft.values[at];
        }
      }
      std::vector<double> alone(c.forest.width);
      const std::size_t before = allocations;
      predict_row(c.forest, table, row, alone.data());
      const int best = task == Task::regression ? 0 : predict_row_class(c.forest, table, row);
      EXPECT_EQ(allocations, before);
      for (std::size_t k = 0; k < alone.size(); ++k) {
        EXPECT_EQ(alone[k], expected[k] / 140);
        EXPECT_EQ(alone[k], batch[row * alone.size() + k]);
        EXPECT_TRUE(task == Task::regression || alone[best] >= alone[k]);
      }
    }
  }
}

TEST(Predict, ListsTheNodesOfEachPath) {
  const Case c({6, 3, 50, true, true}, 20);
  DecisionPaths expected{{0}, {}, {0, 101, 102, 203}};
  for (std::size_t row = 0; row < 20; ++row) {
    for (std::size_t t = 0; t < 3; ++t) {
      for (const NodeId node : c.path(c.table(), row, t)) {
        expected.nodes.push_back(expected.tree_starts[t] + node);
      }
    }
    expected.starts.push_back(static_cast<std::int64_t>(expected.nodes.size()));
  }
  const DecisionPaths paths = decision_path(c.forest, c.table());
  EXPECT_EQ(std::tie(paths.starts, paths.nodes, paths.tree_starts),
            std::tie(expected.starts, expected.nodes, expected.tree_starts));
}

TEST(Predict, TakesAPolicyOfTheUsersOwn) {
  const Case c({6, 5, 50, false, false, Task::regression});
  const Policy last_tree = [](const TreeAnswers& block, double* out) {
    for (std::size_t i = 0; i < block.rows * 2; ++i) out[i] = block.at(i / 2, 4, i % 2);
  };
  Forest alone = c.forest;
  alone.trees = {c.forest.trees[4]};
  EXPECT_EQ(predict(c.forest, c.table(), {}, last_tree), predict(alone, c.table()));
}

TEST(Predict, UnpacksATreeToItsDraft) {
  const Case c({6, 1, 100, false, true});
  const TreeDraft& draft = c.drafts[0];
  const TreeDraft unpacked = c.forest.trees[0]->draft();
  ASSERT_EQ(unpacked.nodes.size(), draft.nodes.size());
  const auto fields = [](const TreeDraft& tree, std::size_t id) {
    const TreeDraft::Node& n = tree.nodes[id];
    const std::size_t last = n.first_value + n.value_count - 1;
    return std::tuple(n.threshold, n.weight, n.left, n.feature, n.missing_left, n.value_count,
                      n.left == 0 ? tree.values[last] : 0, n.left == 0 ? tree.classes[last] : 0);
  };
  for (std::size_t id = 0; id < draft.nodes.size(); ++id) {
    EXPECT_EQ(fields(unpacked, id), fields(draft, id));
  }
}

TEST(Predict, RefusesWhatDoesNotFit) {
  Case c({});
  EXPECT_THROW(predict(c.forest, c.table()), std::invalid_argument);
  EXPECT_THROW(apply(c.forest, Table::row_major(c.cells.data(), 1, 5)), std::invalid_argument);
  EXPECT_THROW(predict_row_class(c.forest, c.table(), 333), std::invalid_argument);
  EXPECT_TRUE(predict_classes(c.forest, Table::row_major(c.cells.data(), 0, 6)).empty());
  for (const Aggregation aggregation : {Aggregation::median, Aggregation::oob_weighted}) {
    c.forest.aggregation = aggregation;
    EXPECT_THROW(predict_proba(c.forest, c.table()), std::invalid_argument);
  }
  c.drafts[0].nodes[0].left = c.drafts[0].nodes.size() - 1;
  EXPECT_THROW(Tree{c.drafts[0]}, std::invalid_argument);
}

}  // namespace
}  // namespace urwald::predict_test
