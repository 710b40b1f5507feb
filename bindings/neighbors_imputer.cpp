#include <pybind11/native_enum.h>

#include <type_traits>
#include <utility>

#include "common.hpp"
#include "urwald/inspect/imputer.hpp"

namespace urwald::python {
namespace {

/// Calls `visit(key, field)` for all but the cells; of the forests' options, for those that Python
/// can set. Pickles hold these keys.
template <class State, class Visit>
void for_each_field(State& state, const Visit& visit) {
  visit("method", state.options.method);
  visit("features", state.features);
  visit("rows", state.training.rows);
  visit("gaps", state.training.gaps);
  visit("weights", state.weights);
  visit("first_guesses", state.rough);
  visit("changes", state.changes);
  visit("forests", state.forests);
  auto& forest = state.options.forest;
  visit("trees", forest.trees);
  visit("seed", forest.seed);
  visit("max_features", forest.max_features);
  visit("max_depth", forest.max_depth);
  visit("min_samples_leaf", forest.min_samples_leaf);
  visit("sample_count", forest.sample_count);
  visit("sample_share", forest.sample_share);
}

py::dict imputer_state(const Imputer& imputer) {
  py::dict saved;
  for_each_field(imputer.state(), [&](const char* key, const auto& field) {
    saved[key] = py::cast(field, py::return_value_policy::copy);
  });
  saved["cells"] = flat(imputer.state().training.cells);
  return saved;
}

Imputer restore_imputer(const py::dict& saved) {
  Imputer::State state;
  for_each_field(state, [&](const char* key, auto& field) {
    field = saved[key].cast<std::decay_t<decltype(field)>>();
  });
  const auto cells = saved["cells"].cast<Array<double>>();
  state.training.cells.assign(cells.data(), cells.data() + cells.size());
  return Imputer(std::move(state));
}

/// For each column, its missing rows and what they get.
py::list fills_of(const FilledTable& table) {
  py::list fills;
  for (std::size_t j = 0; j < table.columns(); ++j) {
    const detail::RowList& rows = table.gaps[j];
    fills.append(py::make_tuple(
        to_array(rows, {rows.size()}),
        to_array(detail::gather<double>({table.column(j), table.rows}, rows), {rows.size()})));
  }
  return fills;
}

}  // namespace

void bind_imputer(const py::module_& module) {
  py::native_enum<Imputation>(module, "Imputation", "enum.Enum")
      .value("iterative", Imputation::iterative)
      .value("proximity", Imputation::proximity)
      .finalize();

  py::class_<Imputer>(module, "Imputer")
      .def(py::init([](const Dataset& data, Imputation method, std::size_t max_rounds,
                       double tolerance, const Options& forest, int threads, py::handle progress) {
        return without_gil(threads, progress, [&](const Execution& execution) {
          return Imputer(data, {method, max_rounds, tolerance, forest}, execution);
        });
      }))
      .def_property_readonly("changes", [](const Imputer& self) { return self.state().changes; })
      .def("fills",
           [](const Imputer& self, const Table& table, int threads, py::handle progress) {
             return fills_of(without_gil(threads, progress, [&](const Execution& execution) {
               return self.transform(table, execution);
             }));
           })
      .def("state", &imputer_state)
      .def_static("from_state", &restore_imputer);
}

}  // namespace urwald::python
