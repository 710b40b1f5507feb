#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <chrono>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "urwald/detail/span.hpp"
#include "urwald/execution.hpp"

namespace urwald::python {

namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class T>
Span<const T> span_of(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

/// Hands a vector to NumPy without copying it.
template <class T>
py::array_t<T> to_array(std::vector<T> values, py::array::ShapeContainer shape) {
  auto owner = std::make_unique<std::vector<T>>(std::move(values));
  const T* data = owner->data();
  const py::capsule base(owner.release(), [](void* p) { delete static_cast<std::vector<T>*>(p); });
  return py::array_t<T>(std::move(shape), data, base);
}

template <class T>
py::array_t<T> flat(std::vector<T> values) {
  const std::size_t size = values.size();
  return to_array(std::move(values), {size});
}

/// Runs `work(execution)` without the GIL, while Ctrl-C still works. `progress` is None or a
/// Python callable that takes (done, total).
template <class Work>
auto without_gil(int threads, py::handle progress, const Work& work) {
  // Taking the GIL can mean a wait, so a check for Ctrl-C alone is not made at each stage's end.
  constexpr std::chrono::milliseconds kPause{40};
  auto due = std::chrono::steady_clock::now() + kPause;
  const auto report = [&](std::size_t done, std::size_t total) {
    if (progress.is_none() && std::chrono::steady_clock::now() < due) return;
    const py::gil_scoped_acquire gil;
    due = std::chrono::steady_clock::now() + kPause;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (!progress.is_none()) progress(done, total);
  };
  const Execution execution{threads, std::ref(report)};
  const py::gil_scoped_release released;
  return work(execution);
}

}  // namespace urwald::python
