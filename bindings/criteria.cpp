#include "common.hpp"

namespace urwald::python {

void bind_criteria(py::module_ /*module*/) {}

}  // namespace urwald::python
