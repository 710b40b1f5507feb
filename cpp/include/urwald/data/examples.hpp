#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "urwald/data/dataset.hpp"
#include "urwald/data/labels.hpp"
#include "urwald/detail/require.hpp"

namespace urwald {

/// A table with one target a row. It views the table, and owns everything else that a Dataset
/// views. Targets come in any container; without `features`, all columns are unnamed numbers.
class Examples {
 public:
  /// Labels are text, numbers or enums. The classes are the distinct labels, sorted.
  template <class Labels>
  static Examples classification(const Table& table, const Labels& labels,
                                 std::vector<Feature> features = {}) {
    using Label = LabelIn<Labels>;
    Examples examples(table, Task::classification, std::move(features), std::size(labels));
    std::set<Label> classes;
    std::size_t row = 0;
    for (const auto& label : labels) classes.insert(checked<Label>(label, row++));
    Output& output = examples.schema_.outputs[0];
    output.type = detail::label_type<Label>();
    for (const Label& label : classes) output.classes.push_back(detail::label_to_text(label));
    examples.encode(labels, classes);
    return examples;
  }

  template <class Values>
  static Examples regression(const Table& table, const Values& values,
                             std::vector<Feature> features = {}) {
    Examples examples(table, Task::regression, std::move(features), std::size(values));
    examples.values_.assign(std::begin(values), std::end(values));
    return examples;
  }

  /// Rows for a fitted forest to judge, with that forest's features and classes.
  template <class Targets>
  static Examples under(const Schema& schema, const Table& table, const Targets& targets) {
    using Label = LabelIn<Targets>;
    Examples examples(table, schema.task, schema.features, std::size(targets));
    examples.schema_ = schema;
    if constexpr (std::is_arithmetic_v<Label>) {
      if (schema.task == Task::regression) {
        examples.values_.assign(std::begin(targets), std::end(targets));
        return examples;
      }
    }
    examples.encode(targets, detail::classes_as<Label>(schema));
    return examples;
  }

  std::vector<double> weights;       ///< By row; empty for none.
  std::vector<std::int64_t> groups;  ///< By row; empty for none.

  /// Valid while these examples live and do not change.
  Dataset dataset() const { return {table_, schema_, labels_, values_, weights, groups}; }
  operator Dataset() const { return dataset(); }

 private:
  template <class Labels, class Item = typename std::iterator_traits<decltype(std::begin(
                              std::declval<const Labels&>()))>::value_type>
  using LabelIn = std::conditional_t<detail::kIsText<Item>, std::string, Item>;

  Examples(const Table& table, Task task, std::vector<Feature> features, std::size_t targets)
      : table_(table), schema_{task, std::move(features), {Output{}}} {
    detail::require(targets == table.rows(), "the table has ", table.rows(),
                    " rows, but there are ", targets, " targets");
    if (schema_.features.empty()) schema_.features.resize(table.columns());
  }

  template <class Label, class Item>
  static Label checked(const Item& label, std::size_t row) {
    if constexpr (std::is_floating_point_v<Label>) {
      detail::require(std::isfinite(label), "the label of row ", row, " is ", label);
    }
    return Label(label);
  }

  template <class Labels, class Classes>
  void encode(const Labels& labels, const Classes& classes) {
    using Label = LabelIn<Labels>;
    std::map<Label, std::int32_t> indices;
    std::int32_t next = 0;
    for (const auto& label : classes) indices.emplace(label, next++);
    for (const auto& label : labels) {
      const auto found = indices.find(checked<Label>(label, labels_.size()));
      detail::require(found != indices.end(), "the label of row ", labels_.size(),
                      " is not among the forest's classes");
      labels_.push_back(found->second);
    }
  }

  Table table_;
  Schema schema_;
  std::vector<std::int32_t> labels_;
  std::vector<double> values_;
};

}  // namespace urwald
