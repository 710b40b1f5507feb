#include <pybind11/native_enum.h>

#include "common.hpp"
#include "urwald/criteria/criterion.hpp"
#include "urwald/train/bagging.hpp"
#include "urwald/train/pruning.hpp"
#include "urwald/train/trainer.hpp"
#include "urwald/train/warm_start.hpp"

namespace urwald::python {
namespace {

void bind_options(const py::module_& module) {
  py::native_enum<Splitter>(module, "Splitter", "enum.Enum")
      .value("best", Splitter::best)
      .value("random", Splitter::random)
      .value("blind", Splitter::blind)
      .finalize();
  py::class_<Options>(module, "Options")
      .def(py::init<>())
      .def_readwrite("trees", &Options::trees)
      .def_readwrite("seed", &Options::seed)
      .def_readwrite("criterion", &Options::criterion)
      .def_readwrite("splitter", &Options::splitter)
      .def_readwrite("max_features", &Options::max_features)
      .def_readwrite("max_features_per_tree", &Options::max_features_per_tree)
      .def_readwrite("min_samples_split", &Options::min_samples_split)
      .def_readwrite("min_samples_leaf", &Options::min_samples_leaf)
      .def_readwrite("min_weight_fraction_leaf", &Options::min_weight_fraction_leaf)
      .def_readwrite("max_depth", &Options::max_depth)
      .def_readwrite("max_leaf_nodes", &Options::max_leaf_nodes)
      .def_readwrite("min_impurity_decrease", &Options::min_impurity_decrease)
      .def_readwrite("ccp_alpha", &Options::ccp_alpha)
      .def_readwrite("monotonic", &Options::monotonic)
      .def_readwrite("bootstrap", &Options::bootstrap)
      .def_readwrite("sampling", &Options::sampling)
      .def_readwrite("sample_count", &Options::sample_count)
      .def_readwrite("sample_share", &Options::sample_share)
      .def_readwrite("class_weights", &Options::class_weights)
      .def_readwrite("balance_each_bag", &Options::balance_each_bag)
      .def_readwrite("aggregation", &Options::aggregation)
      .def_readwrite("tie_break", &Options::tie_break);
}

/// How often one tree drew each row.
py::array_t<std::uint32_t> bag_of(const Forest& forest, std::size_t index) {
  const Bagger bagger(forest.sampling);
  Bag bag;
  bagger.draw(forest.trees.at(index)->seed(), bag);
  for (std::size_t row = 0; row < bag.draws.size(); ++row) {
    bag.draws[row] = bagger.times_drawn(bag, row);
  }
  return flat(std::move(bag.draws));
}

}  // namespace

void bind_train(py::module_ module) {
  bind_options(module);
  py::class_<Trainer>(module, "Trainer")
      .def(py::init(
               [](const Dataset& data, const Options& options, int threads, py::handle progress) {
                 return without_gil(threads, progress, [&](const Execution& execution) {
                   return make_trainer(data, options, execution);
                 });
               }),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
      .def_property_readonly("blank", [](const Trainer& trainer) { return trainer.blank(); })
      .def("pruning_path",
           [](const Trainer& trainer, int threads, py::handle progress) {
             return without_gil(threads, progress, [&](const Execution& execution) {
               const auto [tree, gains] = trainer.draft(0, execution);
               detail::PruningPath path = detail::pruning_path(tree, gains);
               return std::pair(std::move(path.alphas), std::move(path.rises));
             });
           })
      .def("extend", [](const Trainer& trainer, const Forest& earlier, std::size_t first,
                        std::size_t count, int threads, py::handle progress) {
        return without_gil(threads, progress, [&](const Execution& execution) {
          return extend(trainer, earlier, first, count, execution);
        });
      });
  module.def("bag", &bag_of);
}

}  // namespace urwald::python
