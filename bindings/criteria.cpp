#include "common.hpp"
#include "urwald/criteria/builtin.hpp"
#include "urwald/criteria/c_criterion.hpp"
#include "urwald/criteria/prepared_criterion.hpp"
#include "urwald/criteria/program_criterion.hpp"

namespace urwald::python {
namespace {

using detail::Objective;
using detail::PreparedCriterion;

/// `statistics` has a column for each name, or none for the classes.
Objective with_statistics(const Array<double>& statistics, std::vector<std::string> names) {
  Objective objective;
  objective.width = names.size();
  objective.names = std::move(names);
  objective.statistics.assign(statistics.data(), statistics.data() + statistics.size());
  return objective;
}

std::shared_ptr<PreparedCriterion> traced(std::string name, const Array<double>& statistics,
                                          std::vector<std::string> names, std::size_t classes,
                                          std::string_view gain, std::string_view leaf,
                                          bool symmetric) {
  Objective objective = with_statistics(statistics, std::move(names));
  detail::set_programs(objective, classes, gain, leaf, symmetric);
  return std::make_shared<PreparedCriterion>(std::move(name), std::move(objective));
}

struct SetsOfRows {
  const double* sums;
  std::size_t count;
};

/// Calls `function` with a copy of each block of sums, and copies `size` results to `out`.
template <class... Sets>
void call(const py::object& function, std::size_t channels, std::size_t size, double* out,
          Sets... sets) {
  const py::gil_scoped_acquire gil;
  const Array<double> results = function(py::array_t<double>({channels, sets.count}, sets.sums)...);
  detail::require(static_cast<std::size_t>(results.size()) == size, "a criterion returned ",
                  results.size(), " numbers in place of ", size);
  std::copy_n(results.data(), size, out);
}

std::shared_ptr<PreparedCriterion> called_back(std::string name, const Array<double>& statistics,
                                               std::vector<std::string> names, std::size_t classes,
                                               const py::object& score, bool by_impurity,
                                               const py::object& leaf, std::size_t leaf_width) {
  Objective objective = with_statistics(statistics, std::move(names));
  objective.leaf_width = leaf_width;
  const std::size_t channels =
      detail::kFirstStatistic + (objective.width > 0 ? objective.width : classes);
  detail::BlockFormulas formulas;
  if (by_impurity) {
    formulas.impurity = [=](std::size_t count, const double* sums, double* out) {
      call(score, channels, count, out, SetsOfRows{sums, count});
    };
  }
  formulas.gain = [=](std::size_t count, const double* left, const double* right,
                      const double* parent, double* out) {
    call(score, channels, count, out, SetsOfRows{left, count}, SetsOfRows{right, count},
         SetsOfRows{parent, 1});
  };
  formulas.leaf = [=](const double* sums, double* out) {
    call(leaf, channels, leaf_width, out, SetsOfRows{sums, 1});
  };
  detail::set_formulas(objective, classes, std::move(formulas));
  return std::make_shared<PreparedCriterion>(std::move(name), std::move(objective));
}

std::shared_ptr<PreparedCriterion> compiled(const std::string& name, std::uintptr_t address,
                                            const Dataset& data, const Array<double>& extra) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): ctypes gives addresses as numbers
  const auto& criterion = *reinterpret_cast<const urwald_criterion*>(address);
  return std::make_shared<PreparedCriterion>(
      name, detail::c_objective(name, criterion, data, span_of(extra)));
}

py::array_t<double> score_cuts(const PreparedCriterion& criterion, const Array<double>& left,
                               const Array<double>& right) {
  const Objective& objective = criterion.objective();
  const std::size_t channels = detail::kFirstStatistic + objective.width + objective.classes;
  detail::require(left.size() == right.size(), "the sides differ in size");
  const std::size_t cuts = left.size() / channels;
  const std::unique_ptr<detail::Scorer> scorer = objective.make_scorer();
  std::vector<double> all;
  for (std::size_t at = 0; at < cuts * channels; at += channels) {
    const auto results = detail::score_cut(objective, *scorer, left.data() + at, right.data() + at);
    all.insert(all.end(), results.begin(), results.end());
  }
  return to_array(std::move(all), {cuts, 1 + objective.leaf_width});
}

}  // namespace

void bind_criteria(py::module_ module) {
  py::class_<Criterion, std::shared_ptr<Criterion>>(module, "Criterion")
      .def_property_readonly("name", &Criterion::name);
  py::class_<PreparedCriterion, Criterion, std::shared_ptr<PreparedCriterion>>(module, "Prepared")
      .def("score_cuts", &score_cuts);
  module.def("builtin", [](std::string_view name) {
    return std::const_pointer_cast<Criterion>(builtin_criterion(name));
  });
  module.def("traced", &traced);
  module.def("called_back", &called_back);
  module.def("compiled", &compiled);

  py::dict tasks;
  for (const BuiltinCriterion& entry : kBuiltinCriteria) tasks[py::cast(entry.name)] = entry.task;
  module.attr("BUILT_IN") = tasks;
  module.attr("OPERATIONS") = detail::kOpNames;
  module.attr("MAX_PROGRAM_SIZE") = kMaxProgramSize;
}

}  // namespace urwald::python
