#pragma once

// The step of missForest: a forest predicts one column from all the others.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/inspect/filled_table.hpp"
#include "urwald/predict/predict.hpp"
#include "urwald/train/trainer.hpp"

namespace urwald::detail {

/// Learns column j from the rows in which it was given. A column with levels gets a classifier.
inline Forest grow_column_forest(const FilledTable& table, std::size_t j,
                                 const std::vector<Feature>& features,
                                 const std::vector<double>& weights, Options options,
                                 const Execution& execution) {
  const RowList rows = donors(table, j);
  const FilledTable others = gather(table, rows, j, execution);
  const std::vector<double> values = gather<double>({table.column(j), table.rows}, rows);
  const std::vector<double> row_weights = gather<double>(weights, rows);
  std::vector<std::int32_t> labels;

  Dataset data;
  data.table = others.table();
  data.weights = row_weights;
  data.schema.features = features;
  data.schema.features.erase(data.schema.features.begin() + static_cast<std::ptrdiff_t>(j));
  data.schema.outputs.resize(1);
  if (features[j].kind == FeatureKind::numeric) {
    data.schema.task = Task::regression;
    data.values = values;
    // A column often has one or two close relatives, which a third of the columns misses too often.
    options.max_features = options.max_features.value_or(2 * table.columns() / 3);
  } else {
    data.schema.outputs[0].classes = features[j].levels;
    labels.assign(values.begin(), values.end());
    data.labels = labels;
  }
  options.seed = derive_seed(options.seed, j);
  return fit(data, options, execution);
}

/// Overwrites column j of the given rows with the answers of that column's forest.
inline void fill_column(const Forest& forest, FilledTable& table, std::size_t j,
                        const RowList& rows, const Execution& execution) {
  const FilledTable others = gather(table, rows, j, execution);
  const auto store = [&](const auto& answers) {
    for (std::size_t i = 0; i < rows.size(); ++i) table.column(j)[rows[i]] = answers[i];
  };
  if (forest.schema.task == Task::regression) {
    store(predict(forest, others.table(), execution));
  } else {
    store(predict_classes(forest, others.table(), execution));
  }
}

}  // namespace urwald::detail
