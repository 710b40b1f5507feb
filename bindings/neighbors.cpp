#include "urwald/inspect/neighbors.hpp"

#include <pybind11/native_enum.h>

#include <optional>

#include "common.hpp"
#include "urwald/inspect/outliers.hpp"
#include "urwald/inspect/proximity.hpp"
#include "urwald/inspect/quantiles.hpp"

namespace urwald::python {

void bind_imputer(const py::module_& module);

namespace {

void bind_closeness(const py::module_& module) {
  py::native_enum<Closeness>(module, "Closeness", "enum.Enum")
      .value("weight", Closeness::weight)
      .value("proximity", Closeness::proximity)
      .value("oob_proximity", Closeness::oob_proximity)
      .finalize();

  py::class_<Neighbors>(module, "Neighbors")
      .def(py::init(
               [](const Forest& forest, const Dataset& training, int threads, py::handle progress) {
                 return without_gil(threads, progress, [&](const Execution& execution) {
                   return Neighbors(forest, training, execution);
                 });
               }),
           py::keep_alive<1, 3>())
      .def_property_readonly("rows", &Neighbors::rows)
      .def("matrix",
           [](const Neighbors& self, const Table* table, Closeness closeness,
              std::optional<std::size_t> k, std::size_t max_entries, int threads,
              py::handle progress) {
             const ClosenessOptions options{closeness, k, max_entries};
             ClosenessMatrix matrix =
                 without_gil(threads, progress, [&](const Execution& execution) {
                   return detail::closeness_matrix(self, table, options, execution);
                 });
             return py::make_tuple(flat(std::move(matrix.values)), flat(std::move(matrix.indices)),
                                   flat(std::move(matrix.starts)));
           })
      .def("nearest",
           [](const Neighbors& self, const Table& table, std::size_t k, Closeness closeness,
              int threads, py::handle progress) {
             NearestRows nearest = without_gil(threads, progress, [&](const Execution& execution) {
               return nearest_rows(self, table, k, closeness, execution);
             });
             return py::make_tuple(to_array(std::move(nearest.values), {table.rows(), k}),
                                   to_array(std::move(nearest.indices), {table.rows(), k}));
           })
      .def("outlier_scores", [](const Neighbors& self, int threads, py::handle progress) {
        return flat(without_gil(threads, progress, [&](const Execution& execution) {
          return outlier_scores(self, execution);
        }));
      });
}

void bind_quantiles(const py::module_& module) {
  const py::class_<IntervalWidth> width(module, "IntervalWidth");
  py::class_<QuantileForest>(module, "QuantileForest")
      .def(py::init([](const Neighbors& neighbors, int threads, py::handle progress) {
             return without_gil(threads, progress, [&](const Execution& execution) {
               return QuantileForest(neighbors, execution);
             });
           }),
           py::keep_alive<1, 2>())
      .def("quantiles",
           [](const QuantileForest& self, const Table& table, const std::vector<double>& levels,
              int threads, py::handle progress) {
             return to_array(without_gil(threads, progress,
                                         [&](const Execution& execution) {
                                           return self.quantiles(table, levels, execution);
                                         }),
                             {table.rows(), self.outputs(), levels.size()});
           })
      .def("calibrate",
           [](const QuantileForest& self, double coverage, int threads, py::handle progress) {
             return without_gil(threads, progress, [&](const Execution& execution) {
               return self.calibrate(coverage, execution);
             });
           })
      .def("intervals",
           [](const QuantileForest& self, const Table& table,
              const std::vector<IntervalWidth>& widths, int threads, py::handle progress) {
             return to_array(without_gil(threads, progress,
                                         [&](const Execution& execution) {
                                           return self.intervals(table, widths, execution);
                                         }),
                             {table.rows(), self.outputs(), std::size_t{2}});
           });
}

}  // namespace

void bind_neighbors(py::module_ module) {  // NOLINT(performance-unnecessary-value-param)
  bind_closeness(module);
  bind_quantiles(module);
  bind_imputer(module);
}

}  // namespace urwald::python
