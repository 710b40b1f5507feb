#include "common.hpp"
#include "urwald/criteria/builtin.hpp"

namespace urwald::python {

void bind_criteria(py::module_ module) {
  py::class_<Criterion, std::shared_ptr<Criterion>>(module, "Criterion")
      .def_property_readonly("name", &Criterion::name);
  module.def("builtin", [](std::string_view name) {
    return std::const_pointer_cast<Criterion>(builtin_criterion(name));
  });
}

}  // namespace urwald::python
