#include <pybind11/native_enum.h>

#include <tuple>

#include "common.hpp"
#include "urwald/inspect/imputer.hpp"

namespace urwald::python {
namespace {

/// The fields that are pickled as they are; of the forests' options, those that Python can set.
template <class State>
auto small_fields(State& state) {
  auto& forest = state.options.forest;
  return std::tie(state.options.method, state.features, state.training.rows, state.training.gaps,
                  state.weights, state.rough, state.changes, state.forests, forest.trees,
                  forest.seed, forest.max_features, forest.max_depth, forest.min_samples_leaf,
                  forest.sample_count, forest.sample_share);
}

template <class... Fields>
void assign(std::tuple<Fields&...> fields, const py::handle& values) {
  fields = values.cast<std::tuple<Fields...>>();
}

py::tuple state_of(const Imputer& imputer) {
  const std::vector<double>& cells = imputer.state().training.cells;
  return py::make_tuple(py::cast(small_fields(imputer.state()), py::return_value_policy::copy),
                        to_array(cells, {cells.size()}));
}

Imputer from_state(const py::tuple& saved) {
  Imputer::State state;
  assign(small_fields(state), saved[0]);
  const auto cells = saved[1].cast<Array<double>>();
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
      .def(py::pickle(&state_of, &from_state));
}

}  // namespace urwald::python
