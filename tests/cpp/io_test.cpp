#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "../fuzz/model_checks.hpp"
#include "urwald/data/examples.hpp"
#include "urwald/serve.hpp"

namespace urwald::io_test {
namespace {

namespace io = detail::io;
using detail::Random;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double awkward_number(Random& random) {
  const std::vector<double> edges{0, -0.0, 1, 0.5, 5e-324, -1.7e308, kInfinity, -kInfinity, 0x1p53};
  if (random.below(3) == 0) return edges[random.below(edges.size())];
  return random.below(2) == 0 ? random.below(20) + 0.5 : (random.uniform() - 0.5) * 1e6;
}

void fill_leaf(TreeDraft& draft, TreeDraft::Node& leaf, const Forest& forest, Random& random) {
  leaf.weight = random.below(4) == 0 ? random.uniform() : random.below(9) + 1;
  leaf.rows = std::max<std::uint32_t>(random.next() >> (36 + random.below(28)), 1);
  leaf.first_value = draft.values.size();
  for (std::uint32_t i = 0; i < forest.width; ++i) {
    if (forest.schema.task == Task::regression) {
      draft.values.push_back(awkward_number(random));
    } else if (random.below(3) == 0 ||
               (i + 1 == forest.width && draft.values.size() == leaf.first_value)) {
      const std::vector<double> shares{1, 1 / leaf.weight, random.uniform()};
      draft.classes.push_back(i);
      draft.values.push_back(shares[random.below(3)]);
    }
  }
  leaf.value_count = draft.values.size() - leaf.first_value;
}

/// Splits leaves in a random order, or always the last one made.
Tree random_tree(const Forest& forest, std::uint32_t splits, bool depth_first, Random& random) {
  TreeDraft draft;
  draft.seed = random.next();
  draft.level_orders = {{1, {2, LevelOrder::kUnseen, 0}}};
  draft.importances = {{0, 0.25F}, {2, 0.75F}};
  draft.nodes.resize(2 * splits + 1);
  std::vector<NodeId> leaves{0};
  for (NodeId left = 1; left < draft.nodes.size(); left += 2) {
    NodeId& chosen = leaves[depth_first ? leaves.size() - 1 : random.below(leaves.size())];
    TreeDraft::Node& split = draft.nodes[chosen];
    split.left = chosen = left;
    split.feature = random.below(3);
    split.threshold = awkward_number(random);
    split.missing_left = random.below(2) == 0;
    leaves.push_back(left + 1);
  }
  for (const NodeId leaf : leaves) fill_leaf(draft, draft.nodes[leaf], forest, random);
  Tree tree(draft);
  const std::vector<std::uint32_t> rows = tree.row_counts();
  for (const NodeId leaf : leaves) EXPECT_EQ(rows[leaf], draft.nodes[leaf].rows);
  return tree;
}

Forest random_forest(std::uint64_t seed, std::uint32_t most_splits) {
  Random random(seed);
  Forest forest;
  forest.schema.features = {{"größe", FeatureKind::numeric, {}, "datetime"},
                            {"", FeatureKind::categorical, {"a", "", "c"}, "string"},
                            {"rank", FeatureKind::ordered, {"low", "high"}, ""}};
  forest.sampling.rows = 3;
  forest.sampling.sample_share = 0.3;
  forest.sampling.sample_weights = {0.1, 0, 2};
  forest.sampling.groups = {1, 0, 1};
  if (seed % 2 == 0) {
    forest.schema.outputs = {{{"no", "yes", "maybe"}, "str", {0.5, 0.3, 0.2}}};
    forest.width = 3;
    forest.aggregation = Aggregation::vote;
    forest.tie_break = TieBreak::prior;
    forest.sampling.labels = {2, 0, 1};
    forest.sampling.class_weights = {1, 2, 3};
  } else {
    forest.schema.task = Task::regression;
    forest.schema.outputs.resize(1);
    forest.width = 1 + random.below(3);
    forest.estimates_target = forest.width == 1;
  }
  forest.criterion = "mine";
  forest.seed = random.next();
  forest.table_fingerprint = random.next();
  forest.target_fingerprint = random.next();
  forest.metadata = {{"", std::string("\0\xFF", 2)}, {"key", ""}};
  for (const bool depth_first : {true, false}) {
    const std::uint32_t splits = random.below(most_splits + 1);
    forest.trees.push_back(
        std::make_shared<Tree>(random_tree(forest, splits, depth_first, random)));
    forest.tree_scores.push_back(random.uniform());
  }
  return forest;
}

/// All that a tree's accessors show, with doubles as their bits.
std::vector<std::uint64_t> contents(const Tree& tree) {
  const auto raw = io::bit_cast<std::uint64_t, double>;
  std::vector<std::uint64_t> all{tree.seed()};
  for (const LevelOrder& order : tree.level_orders()) {
    all.push_back(order.feature);
    all.insert(all.end(), order.positions.begin(), order.positions.end());
  }
  for (const FeatureShare& s : tree.importances()) all.insert(all.end(), {s.feature, raw(s.share)});
  for (const std::uint32_t rows : tree.row_counts()) all.push_back(rows);
  for (NodeId node = 0; node < tree.size(); ++node) {
    if (tree.is_leaf(node)) {
      all.push_back(raw(tree.weight(node)));
      tree.for_each_value(node, [&](auto i, double v) { all.insert(all.end(), {i, raw(v)}); });
    } else {
      all.insert(all.end(), {tree.left(node), tree.feature(node), raw(tree.threshold(node)),
                             tree.missing_left(node)});
    }
  }
  return all;
}

std::string with_section(const std::string& bytes, std::string_view tag) {
  std::vector<io::Section> sections = io::split_sections(bytes);
  const std::string added = io::make_section(tag, "from the future");
  sections.back() = {added};
  std::string result = io::make_header();
  for (const io::Section& section : sections) result += section.bytes;
  return result + io::make_end_section(sections);
}

TEST(ModelFormat, KeepsEveryBitAndEveryNodeId) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    const Forest forest = random_forest(seed, seed < 4 ? 6000 : 30);
    const std::string bytes = to_bytes(forest);
    const Forest loaded = from_bytes(bytes);
    ASSERT_EQ(loaded.trees.size(), forest.trees.size());
    for (std::size_t i = 0; i < forest.trees.size(); ++i) {
      EXPECT_EQ(contents(*loaded.trees[i]), contents(*forest.trees[i])) << "seed " << seed;
    }
    EXPECT_EQ(loaded.metadata, forest.metadata);
    EXPECT_EQ(loaded.tree_scores, forest.tree_scores);
    EXPECT_EQ(loaded.sampling.sample_weights, forest.sampling.sample_weights);
    EXPECT_EQ(loaded.schema.features[1].levels, forest.schema.features[1].levels);
    EXPECT_EQ(to_bytes(loaded, {1, {}}), bytes);
  }
}

TEST(ModelFormat, RefusesEveryFlippedBitAndEveryTruncation) {
  const std::string bytes = to_bytes(random_forest(0, 3));
  for (std::size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    std::string flipped = bytes;
    flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ 1 << bit % 8);
    EXPECT_THROW(from_bytes(flipped, {1, {}}), FormatError) << "bit " << bit;
  }
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THAT([&] { from_bytes(bytes.substr(0, size)); },
                ThrowsMessage<FormatError>(HasSubstr("cut short")));
  }
  EXPECT_THROW(from_bytes(bytes + '\0'), FormatError);
}

TEST(ModelFormat, NoticesADroppedSection) {
  Forest forest = random_forest(0, 3);
  forest.tree_scores.clear();
  std::string bytes = to_bytes(forest);
  const std::string_view tree = io::split_sections(bytes).rbegin()[1].bytes;
  bytes.erase(tree.data() - bytes.data(), tree.size());
  EXPECT_THROW(from_bytes(bytes), FormatError);
}

TEST(ModelFormat, SkipsOnlyTheNewSectionsThatAllowIt) {
  const std::string bytes = to_bytes(random_forest(1, 3));
  EXPECT_EQ(to_bytes(from_bytes(with_section(bytes, "note"))), bytes);
  EXPECT_THAT([&] { from_bytes(with_section(bytes, "MUST")); },
              ThrowsMessage<FormatError>(HasSubstr("newer")));
}

TEST(ModelFormat, DamagePastTheChecksumsIsRefusedOrHarmless) {
  std::size_t accepted = 0;
  std::size_t tried = 0;
  for (const std::uint64_t seed : {2, 3}) {
    const std::string bytes = to_bytes(random_forest(seed, 6));
    for (std::size_t bit = 0; bit < 8 * bytes.size(); ++bit, ++tried) {
      std::string flipped = bytes;
      flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ 1 << bit % 8);
      accepted += load_and_use(flipped) ? 1 : 0;
    }
  }
  EXPECT_GT(accepted, tried / 10);
  EXPECT_LT(accepted, tried - tried / 10);
}

TEST(ModelFormat, DoesNotWriteWhatItWouldRefuse) {
  Forest forest = random_forest(2, 30);
  forest.schema.features.resize(2);
  EXPECT_THROW(to_bytes(forest), FormatError);
}

TEST(ModelFormat, TheChecksumIsTheSameByFoldingAndByTables) {
  EXPECT_EQ(io::crc32("123456789"), 0xCBF43926);
  Random random(1);
  for (std::string data; data.size() < 300; data += static_cast<char>(random.next())) {
    EXPECT_EQ(io::crc32(data), ~io::crc_by_tables(~0U, data)) << data.size() << " bytes";
  }
}

TEST(ModelFormat, RefusesSplitsThatShareTheirChildren) {
  const auto read = [](const std::vector<std::uint64_t>& distances) {
    io::BitWriter out;
    out.whole(3);
    io::write_numbers(out, 3, [](std::size_t pair) { return pair == 0 ? 3 : 0; });
    io::write_numbers(out, 3, [&](std::size_t i) { return distances[i]; });
    const std::string bytes = std::move(out).finish();
    io::BitReader in(bytes);
    io::TreeShape shape;
    shape.read(in);
    return shape.lefts;
  };
  EXPECT_THAT(read({0, 1, 0}), ElementsAre(1, 5, 3));
  EXPECT_THROW(read({0, 1, 1}), FormatError);
  EXPECT_THROW(read({0, 0, 2}), FormatError);
}

template <class Label>
std::vector<std::string> classes_of(const std::vector<Label>& labels) {
  const std::vector<double> cells(labels.size());
  const Table table = Table::row_major(cells.data(), cells.size(), 1);
  return Examples::classification(table, labels).dataset().schema.outputs[0].classes;
}

TEST(Examples, SortLabelsByValueAndSpellThemForPython) {
  enum class Size : std::uint8_t { small = 2, large = 10 };
  EXPECT_THAT(classes_of<int>({10, -1, 2, 10}), ElementsAre("-1", "2", "10"));
  EXPECT_THAT(classes_of<double>({0.1, 3}), ElementsAre("0.1", "3"));
  EXPECT_THAT(classes_of<bool>({true, false}), ElementsAre("False", "True"));
  EXPECT_THAT(classes_of<Size>({Size::large, Size::small}), ElementsAre("2", "10"));
  EXPECT_THAT(classes_of<const char*>({"oak", "ash", "oak"}), ElementsAre("ash", "oak"));
  EXPECT_THAT([] { classes_of<double>({1, kMissing}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("row 1")));
}

TEST(Examples, MatchLabelsToAModelByValue) {
  const Schema schema{Task::classification, {Feature{}}, {{{"2.0", "300.0"}, "float64", {}}}};
  const std::vector<double> cells(2);
  const Table table = Table::row_major(cells.data(), 2, 1);
  const Examples examples = Examples::under(schema, table, std::vector{300, 2});
  EXPECT_EQ(examples.dataset().labels[0], 1);
  EXPECT_EQ(examples.dataset().labels[1], 0);
  EXPECT_THROW(Examples::under(schema, table, std::vector{2, 3}), std::invalid_argument);
  EXPECT_THROW(Examples::under(schema, table, std::vector{2}), std::invalid_argument);
  EXPECT_THROW(detail::classes_as<std::uint8_t>(schema), std::invalid_argument);
}

TEST(Rows, SurviveARefusedRow) {
  Rows rows(
      {numeric_feature("height"), {"wet", FeatureKind::categorical, {"False", "True"}, "bool"}});
  rows.add({{"wet", true}, {"height", 3}});
  EXPECT_THROW(rows.add({{"height", 1}, {"height", 2}}), std::invalid_argument);
  rows.add({{"height", kMissing}, {"wet", "False"}});
  const Table table = rows.table();
  ASSERT_EQ(table.rows(), 2U);
  EXPECT_THAT((std::vector{table.at(0, 0), table.at(0, 1), table.at(1, 0), table.at(1, 1)}),
              ElementsAre(3, 1, testing::IsNan(), 0));
}

}  // namespace
}  // namespace urwald::io_test
