#include <pybind11/native_enum.h>

#include <map>
#include <string>

#include "common.hpp"
#include "urwald/detail/isa.hpp"
#include "urwald/inspect/tree_summary.hpp"
#include "urwald/limits.hpp"
#include "urwald/model/depth_first.hpp"
#include "urwald/model/forest.hpp"

namespace urwald::python {

void bind_data(const py::module_& module);
void bind_items(py::module_& module);

namespace {

using namespace py::literals;  // NOLINT(google-build-using-namespace)
using Texts = std::vector<std::string>;

/// Pickles an object as a call of its constructor with these attributes.
template <class... Names>
auto reduce_to(Names... names) {
  return [=](py::handle self) {
    return py::make_tuple(py::type::of(self), py::make_tuple(self.attr(names)...));
  };
}

void bind_enums(const py::module_& module) {
  py::native_enum<Task>(module, "Task", "enum.Enum")
      .value("classification", Task::classification)
      .value("regression", Task::regression)
      .finalize();
  py::native_enum<FeatureKind>(module, "FeatureKind", "enum.Enum")
      .value("numeric", FeatureKind::numeric)
      .value("categorical", FeatureKind::categorical)
      .value("ordered", FeatureKind::ordered)
      .finalize();
  py::native_enum<Aggregation>(module, "Aggregation", "enum.Enum")
      .value("mean", Aggregation::mean)
      .value("vote", Aggregation::vote)
      .value("median", Aggregation::median)
      .value("trimmed_mean", Aggregation::trimmed_mean)
      .value("oob_weighted", Aggregation::oob_weighted)
      .finalize();
  py::native_enum<TieBreak>(module, "TieBreak", "enum.Enum")
      .value("first", TieBreak::first)
      .value("prior", TieBreak::prior)
      .value("posterior", TieBreak::posterior)
      .value("random", TieBreak::random)
      .finalize();
  py::native_enum<Sampling>(module, "Sampling", "enum.Enum")
      .value("uniform", Sampling::uniform)
      .value("stratified", Sampling::stratified)
      .value("balanced", Sampling::balanced)
      .finalize();
}

void bind_schema(const py::module_& module) {
  py::class_<Feature>(module, "Feature")
      .def(py::init<std::string, FeatureKind, Texts, std::string>(), "name"_a = "",
           "kind"_a = FeatureKind::numeric, "levels"_a = Texts{}, "type"_a = "")
      .def_readonly("name", &Feature::name)
      .def_readonly("kind", &Feature::kind)
      .def_readonly("levels", &Feature::levels)
      .def_readonly("type", &Feature::type)
      .def("__reduce__", reduce_to("name", "kind", "levels", "type"));
  py::class_<Output>(module, "Output")
      .def(py::init<Texts, std::string, std::vector<double>>(), "classes"_a = Texts{},
           "type"_a = "", "prior"_a = std::vector<double>{})
      .def_readonly("classes", &Output::classes)
      .def_readonly("type", &Output::type)
      .def_readonly("prior", &Output::prior)
      .def("__reduce__", reduce_to("classes", "type", "prior"));
  constexpr auto kCopy = py::return_value_policy::copy;
  py::class_<Schema>(module, "Schema")
      .def(py::init<Task, std::vector<Feature>, std::vector<Output>>(), "task"_a, "features"_a,
           "outputs"_a)
      .def_readonly("task", &Schema::task)
      .def_readonly("features", &Schema::features, kCopy)
      .def_readonly("outputs", &Schema::outputs, kCopy)
      .def("__reduce__", reduce_to("task", "features", "outputs"));
}

void bind_forest(const py::module_& module) {
  py::class_<Forest, std::shared_ptr<Forest>>(module, "Forest")
      .def_readonly("schema", &Forest::schema)
      .def_readonly("width", &Forest::width)
      .def_readonly("estimates_target", &Forest::estimates_target)
      .def_readonly("criterion", &Forest::criterion)
      .def_readonly("aggregation", &Forest::aggregation)
      .def_readonly("tie_break", &Forest::tie_break)
      .def_readonly("tree_scores", &Forest::tree_scores)
      .def_readonly("seed", &Forest::seed)
      .def_readonly("table_fingerprint", &Forest::table_fingerprint)
      .def_property_readonly("n_trees", [](const Forest& f) { return f.trees.size(); })
      .def_property_readonly("n_features", [](const Forest& f) { return f.schema.features.size(); })
      .def_property_readonly("n_rows", [](const Forest& f) { return f.sampling.rows; })
      .def_readonly("metadata", &Forest::metadata)
      .def("with_metadata",
           [](Forest forest, const std::map<std::string, std::string>& entries) {
             for (const auto& [key, value] : entries) forest.metadata[key] = value;
             return forest;
           })
      .def("with_policy",
           [](Forest forest, Aggregation aggregation, TieBreak tie_break) {
             forest.aggregation = aggregation;
             forest.tie_break = tie_break;
             return forest;
           })
      .def("with_scores",
           [](Forest forest, std::vector<double> scores) {
             if (!scores.empty() && scores.size() != forest.trees.size()) {
               throw py::value_error("there must be one score for each tree");
             }
             forest.tree_scores = std::move(scores);
             return forest;
           })
      .def("single_tree", &single_tree)
      .def("tree_seed", [](const Forest& f, std::size_t i) { return f.trees.at(i)->seed(); })
      .def("depth_first_ids",
           [](const Forest& f, std::size_t i) { return flat(depth_first_ids(*f.trees.at(i))); })
      .def("feature_importances", [](const Forest& f) {
        return to_array(impurity_importance(f), {f.schema.features.size()});
      });
}

void bind_limits(py::module_& module) {
  module.attr("MAX_ROWS") = kMaxRows;
  module.attr("MAX_COLUMNS") = kMaxColumns;
  module.attr("MAX_CLASSES") = kMaxClasses;
  module.attr("MAX_OUTPUTS") = kMaxOutputs;
  module.def("check_limit", detail::check_limit);
}

}  // namespace

void bind_model(py::module_ module) {
  bind_enums(module);
  bind_schema(module);
  bind_forest(module);
  bind_data(module);
  bind_items(module);
  bind_limits(module);
  module.def("active_isa",
             [] { return detail::kIsaNames.at(static_cast<int>(detail::active_isa().load())); });
  module.def("set_active_isa",
             [](const std::string& name) { detail::active_isa() = detail::isa_at_most(name); });
  module.def("available_isas", [] {
    const auto* first = detail::kIsaNames.begin();
    return Texts(first, first + static_cast<int>(detail::best_isa()) + 1);
  });
}

}  // namespace urwald::python
