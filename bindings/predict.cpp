#include "urwald/predict/predict.hpp"

#include "common.hpp"
#include "urwald/inspect/auto_size.hpp"
#include "urwald/inspect/out_of_bag.hpp"
#include "urwald/predict/decision_path.hpp"
#include "urwald/train/warm_start.hpp"

namespace urwald::python {
namespace {

/// `function` is None, or takes a (rows, trees, width) array and returns a (rows, width) one.
Policy policy_of(py::handle function) {
  if (function.is_none()) return {};
  return [function](const TreeAnswers& block, double* out) {
    const py::gil_scoped_acquire gil;
    const Array<double> result =
        function(py::array_t<double>({block.rows, block.trees, block.width}, block.data));
    const Span<const double> values = span_of(result);
    if (values.size() != block.rows * block.width) throw py::value_error("wrong size of result");
    std::copy(values.begin(), values.end(), out);
  };
}

/// As without_gil, except that a call of microseconds is not worth a report or another thread's
/// turn, and that a Python policy stays on the caller's thread, where its context is.
template <class Work>
auto run(const Forest& forest, const Table& table, int threads, py::handle progress,
         py::handle policy, const Work& work) {
  constexpr std::size_t kFewWalks = 1024;
  if (table.rows() * forest.trees.size() <= kFewWalks && policy.is_none()) {
    return work(Execution{1, {}});
  }
  return without_gil(policy.is_none() ? threads : 1, progress, work);
}

/// Binds a function that gives the same number of results for each row, as one flat array.
template <class Function>
void def_by_row(py::module_& module, const char* name, Function* function) {
  module.def(
      name, [function](const Forest& forest, const Table& table, int threads, py::handle progress) {
        return flat(run(forest, table, threads, progress, py::none(),
                        [&](const Execution& how) { return function(forest, table, how); }));
      });
}

template <class Function>
void def_with_policy(py::module_& module, const char* name, Function* function) {
  module.def(name, [function](const Forest& forest, const Table& table, int threads,
                              py::handle progress, py::handle policy) {
    return flat(run(forest, table, threads, progress, policy, [&](const Execution& how) {
      return function(forest, table, how, policy_of(policy));
    }));
  });
}

}  // namespace

void bind_predict(py::module_ module) {
  def_with_policy(module, "aggregate", aggregate);
  def_with_policy(module, "predict_classes", predict_classes);
  def_by_row(module, "predict_trees", predict_trees);
  def_by_row(module, "predict_std", predict_std);
  def_by_row(module, "apply", apply);

  module.def("decision_path",
             [](const Forest& forest, const Table& table, int threads, py::handle progress) {
               DecisionPaths paths = without_gil(threads, progress, [&](const Execution& how) {
                 return decision_path(forest, table, how);
               });
               return py::make_tuple(flat(std::move(paths.starts)), flat(std::move(paths.nodes)),
                                     flat(std::move(paths.tree_starts)));
             });

  module.def("out_of_bag", [](const Forest& forest, const Dataset& data, int threads,
                              py::handle progress, py::handle policy) {
    OutOfBag oob = without_gil(policy.is_none() ? threads : 1, progress, [&](const Execution& how) {
      return out_of_bag(forest, data, how, policy_of(policy));
    });
    using py::literals::operator""_a;
    return py::dict("predictions"_a = flat(std::move(oob.predictions)),
                    "classes"_a = flat(std::move(oob.classes)),
                    "weights"_a = flat(std::move(oob.weights)), "score"_a = oob.score,
                    "error"_a = oob.error, "curve"_a = flat(std::move(oob.curve)),
                    "tree_scores"_a = oob.tree_scores);
  });

  module.def("fit_until_settled", [](const Dataset& data, const Options& options,
                                     const Forest* earlier, int threads, py::handle progress) {
    return without_gil(threads, progress, [&](const Execution& how) {
      const auto trainer = make_trainer(data, options, how);
      return grow_until_settled(earlier != nullptr
                                    ? extend(*trainer, *earlier, earlier->trees.size(), 0, how)
                                    : trainer->blank(),
                                *trainer, data, how);
    });
  });
}

}  // namespace urwald::python
