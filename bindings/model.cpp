#include "common.hpp"

namespace urwald::python {

void bind_model(py::module_ /*module*/) {}

}  // namespace urwald::python
