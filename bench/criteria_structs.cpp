// The criteria of criteria.py as a user's structs, in a module that hands them to the estimators.

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <array>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "urwald/criteria/struct_criterion.hpp"

namespace {

using urwald::Sums;

struct Tsallis {
  static constexpr bool kReadsCount = false;

  template <class T>
  T impurity(const Sums<T>& s) const {
    T cubes = 0;
    for (std::size_t k = 0; k < s.size(); ++k) {
      const T p = s.mean(k);
      cubes += p * p * p;
    }
    return 1 - cubes;
  }
};

struct WeightedSquaredError {
  static constexpr bool kReadsCount = false;
  std::vector<double> weights;

  std::array<double, 2> statistics(urwald::TrainingRow row) const {
    return {weights[row.index], weights[row.index] * row.y};
  }

  template <class T>
  T gain(const Sums<T>& left, const Sums<T>& right, const Sums<T>& parent) const {
    const T gap = left[1] / left[0] - right[1] / right[0];
    return left[0] * right[0] / parent[0] * (gap * gap);
  }
};

template <class Rule>
std::shared_ptr<urwald::Criterion> for_python(Rule rule) {
  return std::const_pointer_cast<urwald::Criterion>(
      urwald::make_criterion("struct", std::move(rule)));
}

}  // namespace

PYBIND11_MODULE(criteria_structs, module) {
  module.def("tsallis", [] { return for_python(Tsallis{}); });
  module.def("weighted_squared_error", [](std::vector<double> weights) {
    return for_python(WeightedSquaredError{std::move(weights)});
  });
}
