#include <pybind11/native_enum.h>

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "common.hpp"
#include "urwald/inspect/permutation_importance.hpp"
#include "urwald/inspect/shap.hpp"
#include "urwald/inspect/standard_error.hpp"

namespace urwald::python {
namespace {

py::dict importance(const Forest& forest, const Dataset& data, bool out_of_bag,
                    std::vector<std::vector<std::uint32_t>> groups, std::optional<Loss> loss,
                    py::handle metric, bool per_row, std::uint64_t seed, int threads,
                    py::handle progress) {
  ImportanceOptions options{out_of_bag, std::move(groups), loss, {}, per_row, seed};
  if (!metric.is_none()) {
    options.metric = [&](const ScoredRows& scored) {
      const py::gil_scoped_acquire gil;
      const std::size_t count = scored.rows.size();
      const Array<std::uint32_t> rows(static_cast<py::ssize_t>(count), scored.rows.data());
      const Array<double> answers({count, forest.width}, scored.answers.data());
      const Array<double> weights(static_cast<py::ssize_t>(scored.weights.size()),
                                  scored.weights.data());
      return metric(rows, answers, weights).cast<double>();
    };
  }
  Importance result = without_gil(threads, progress, [&](const Execution& execution) {
    return permutation_importance(forest, data, options, execution);
  });
  const std::size_t width = result.mean.size();
  py::dict arrays;
  arrays["per_tree"] = to_array(std::move(result.per_tree), {forest.trees.size(), width});
  arrays["mean"] = to_array(std::move(result.mean), {width});
  arrays["std"] = to_array(std::move(result.deviation), {width});
  arrays["normalized"] = to_array(std::move(result.normalized), {width});
  if (per_row) arrays["per_row"] = to_array(std::move(result.per_row), {data.table.rows(), width});
  return arrays;
}

py::tuple shap(const ShapExplainer& explainer, const Table& table, int threads,
               py::handle progress) {
  const Forest& forest = explainer.forest();
  ShapValues result = without_gil(threads, progress, [&](const Execution& execution) {
    return explainer.values(table, execution);
  });
  return py::make_tuple(
      to_array(std::move(result.values), {table.rows(), table.columns(), forest.width}),
      to_array(std::move(result.base), {forest.width}));
}

py::tuple errors(const Forest& forest, const Table& table, int threads, py::handle progress) {
  auto [values, rough] = without_gil(threads, progress, [&](const Execution& execution) {
    return standard_error(forest, table, execution);
  });
  return py::make_tuple(to_array(std::move(values), {table.rows(), forest.width}), rough);
}

py::array cells(const Forest& forest, const Table& table) {
  detail::check_table(forest, table);
  std::vector<double> values = without_gil(0, py::none(), [&](const Execution& execution) {
    return detail::dense_cells(forest.schema, table, execution);
  });
  return to_array(std::move(values), {table.rows(), table.columns()});
}

}  // namespace

void bind_inspect(py::module_ module) {
  py::native_enum<Loss>(module, "Loss", "enum.Enum")
      .value("misclassification", Loss::misclassification)
      .value("brier", Loss::brier)
      .value("squared_error", Loss::squared_error)
      .value("absolute_error", Loss::absolute_error)
      .finalize();
  module.def("permutation_importance", &importance);
  py::class_<ShapExplainer>(module, "ShapExplainer").def(py::init<Forest>()).def("values", &shap);
  module.def("standard_error", &errors);
  module.def("cells", &cells);
}

}  // namespace urwald::python
