// Tables and datasets that keep the NumPy arrays alive which they view.

#include <algorithm>
#include <optional>
#include <string>

#include "common.hpp"
#include "urwald/data/dataset.hpp"

namespace urwald::python {
namespace {

using namespace py::literals;  // NOLINT(google-build-using-namespace)

/// The view along the first axis.
Column column_of(const py::array& array, py::ssize_t dimensions) {
  const py::dtype dtype = array.dtype();
  const char kind = dtype.kind();
  const py::ssize_t size = dtype.itemsize();
  const bool number = kind == 'f' ? size == 4 || size == 8 : kind == 'i' || kind == 'u';
  const bool native = dtype.byteorder() == '=' || dtype.byteorder() == '|';
  if (!number || !native || array.ndim() != dimensions) {
    throw py::type_error("expected native numbers in " + std::to_string(dimensions) + "-D");
  }
  const int log_size = __builtin_ctzll(size);
  const int code = kind == 'f' ? log_size - 2 : 2 + 2 * log_size + (kind == 'u' ? 1 : 0);
  return {array.data(), static_cast<DType>(code), array.strides(0)};
}

struct HeldTable : Table {
  explicit HeldTable(const py::array& cells) : arguments(py::make_tuple(cells)) {
    const Column first = column_of(cells, 2);
    view() = matrix(first, cells.strides(1), cells.shape(0), cells.shape(1));
  }

  HeldTable(const std::vector<py::array>& arrays, std::size_t rows)
      : arguments(py::make_tuple(arrays, rows)) {
    for (const py::array& array : arrays) {
      views.push_back(column_of(array, 1));
      if (static_cast<std::size_t>(array.size()) != rows) {
        throw py::value_error("the columns differ in length");
      }
    }
    view() = from_columns(views, rows);
  }

  HeldTable(const Array<std::int64_t>& starts, const Array<std::int32_t>& indices,
            const py::array& values, std::size_t columns)
      : arguments(py::make_tuple(starts, indices, values, columns)) {
    const py::ssize_t rows = starts.size() - 1;
    if (rows < 0 || starts.at(rows) > std::min(indices.size(), values.size())) {
      throw py::value_error("the sparse matrix has fewer entries than its rows refer to");
    }
    view() = from_sparse({starts.data(), indices.data(), column_of(values, 1)}, rows, columns);
  }

  Table& view() { return *this; }

  py::tuple arguments;
  std::vector<Column> views;  // Moving a vector keeps its elements in place.
};

template <class T>
using Optional = std::optional<Array<T>>;

template <class T>
Span<const T> by_row(const Optional<T>& array, std::size_t size, const std::string& name) {
  if (!array) return {};
  if (static_cast<std::size_t>(array->size()) != size) {
    throw py::value_error(name + " does not have one entry for each row of X");
  }
  return span_of(*array);
}

struct HeldDataset : Dataset {
  HeldDataset(const py::object& cells, Schema columns, const Optional<std::int32_t>& y_labels,
              const Optional<double>& y_values, const Optional<double>& row_weights,
              const Optional<std::int64_t>& row_groups)
      : held(py::make_tuple(cells, y_labels, y_values, row_weights, row_groups)) {
    table = cells.cast<const Table&>();
    schema = std::move(columns);
    labels = by_row(y_labels, table.rows() * schema.outputs.size(), "y");
    values = by_row(y_values, table.rows() * schema.outputs.size(), "y");
    weights = by_row(row_weights, table.rows(), "sample_weight");
    groups = by_row(row_groups, table.rows(), "groups");
  }

  py::tuple held;
};

auto held_at(std::size_t index) {
  return [index](const HeldDataset& data) -> py::object { return data.held[index]; };
}

}  // namespace

void bind_data(const py::module_& module) {
  const py::class_<Table> table_view(module, "TableView");
  py::class_<HeldTable, Table>(module, "Table")
      .def(py::init<const py::array&>())
      .def(py::init<const std::vector<py::array>&, std::size_t>())
      .def(py::init<const Array<std::int64_t>&, const Array<std::int32_t>&, const py::array&,
                    std::size_t>())
      .def_property_readonly("rows", &Table::rows)
      .def_property_readonly("columns", &Table::columns)
      .def_readonly("arguments", &HeldTable::arguments)
      .def("__reduce__", [](const HeldTable& table) {
        return py::make_tuple(py::type::of<HeldTable>(), table.arguments);
      });

  const py::class_<Dataset> dataset_view(module, "DatasetView");
  py::class_<HeldDataset, Dataset>(module, "Dataset")
      .def(py::init<const py::object&, Schema, const Optional<std::int32_t>&,
                    const Optional<double>&, const Optional<double>&,
                    const Optional<std::int64_t>&>(),
           "table"_a, "schema"_a, "labels"_a = py::none(), "values"_a = py::none(),
           "weights"_a = py::none(), "groups"_a = py::none())
      .def_readonly("schema", &Dataset::schema)
      .def_property_readonly("table", held_at(0))
      .def_property_readonly("labels", held_at(1))
      .def_property_readonly("values", held_at(2))
      .def_property_readonly("weights", held_at(3))
      .def_property_readonly("groups", held_at(4))
      .def("__reduce__", [](const HeldDataset& data) {
        const py::tuple& held = data.held;
        return py::make_tuple(
            py::type::of<HeldDataset>(),
            py::make_tuple(held[0], Schema(data.schema), held[1], held[2], held[3], held[4]));
      });
}

}  // namespace urwald::python
