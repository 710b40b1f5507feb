#include <cstdint>
#include <string>

#include "common.hpp"
#include "urwald/exchange/level_tests.hpp"
#include "urwald/exchange/merge.hpp"
#include "urwald/exchange/node_arrays.hpp"

namespace urwald::python {
namespace {

template <class T>
std::vector<T> field(const py::dict& tree, const char* name) {
  const auto array = tree[name].cast<Array<T>>();
  return {array.data(), array.data() + array.size()};
}

py::dict read_nodes(const Forest& forest, std::size_t index) {
  if (index >= forest.trees.size()) {
    throw py::index_error("no tree " + std::to_string(index) + " in a forest of " +
                          std::to_string(forest.trees.size()));
  }
  NodeArrays nodes = to_arrays(*forest.trees[index], forest.width);
  const std::size_t size = nodes.left.size();
  py::dict positions;
  for (LevelOrder& order : nodes.level_orders) {
    positions[py::int_(order.feature)] = flat(std::move(order.positions));
  }
  py::dict out;
  out["depth"] = flat(node_depths(nodes));
  out["left"] = flat(std::move(nodes.left));
  out["right"] = flat(std::move(nodes.right));
  out["feature"] = flat(std::move(nodes.feature));
  out["threshold"] = flat(std::move(nodes.threshold));
  out["missing_left"] = flat(std::move(nodes.missing_left)).view("bool");
  out["weight"] = flat(std::move(nodes.weight));
  out["rows"] = flat(std::move(nodes.rows));
  out["values"] = to_array(std::move(nodes.values), {size, forest.width});
  out["positions"] = positions;
  return out;
}

py::tuple read_level_tests(const Forest& forest, std::size_t index) {
  LevelTests tests = level_tests(*forest.trees.at(index), forest.schema);
  return py::make_tuple(flat(std::move(tests.begin)), flat(std::move(tests.end)),
                        flat(std::move(tests.levels)));
}

std::size_t count_nodes(const Forest& forest) {
  std::size_t count = 0;
  for (const auto& tree : forest.trees) count += tree->size();
  return count;
}

NodeArrays arrays_of(const py::dict& tree) {
  NodeArrays nodes;
  nodes.left = field<std::int64_t>(tree, "left");
  nodes.right = field<std::int64_t>(tree, "right");
  nodes.feature = field<std::int64_t>(tree, "feature");
  nodes.threshold = field<double>(tree, "threshold");
  nodes.missing_left = field<std::uint8_t>(tree, "missing_left");
  nodes.weight = field<double>(tree, "weight");
  nodes.rows = field<std::uint32_t>(tree, "rows");
  nodes.values = field<double>(tree, "values");
  nodes.seed = tree["seed"].cast<std::uint64_t>();
  const auto shares = field<float>(tree, "importances");
  for (std::uint32_t j = 0; j < shares.size(); ++j) {
    if (shares[j] > 0) nodes.importances.push_back({j, shares[j]});
  }
  return nodes;
}

Forest assemble(const Schema& schema, std::size_t width, const std::string& criterion,
                const py::iterable& trees) {
  Forest forest;
  forest.schema = schema;
  forest.width = width;
  forest.criterion = criterion;
  for (const py::handle tree : trees) {
    forest.trees.push_back(
        std::make_shared<const Tree>(from_arrays(arrays_of(tree.cast<py::dict>()), schema, width)));
  }
  return forest;
}

}  // namespace

void bind_exchange(py::module_ module) {
  module.def("read_nodes", &read_nodes);
  module.def("level_tests", &read_level_tests);
  module.def("count_nodes", &count_nodes);
  module.def("assemble", &assemble);
  module.def("merge", &merge, py::call_guard<py::gil_scoped_release>());
}

}  // namespace urwald::python
