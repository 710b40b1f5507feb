#include "common.hpp"

namespace urwald::python {

void bind_io(py::module_ /*module*/) {}

}  // namespace urwald::python
