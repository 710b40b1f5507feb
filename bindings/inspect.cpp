#include "common.hpp"

namespace urwald::python {

void bind_inspect(py::module_ /*module*/) {}

}  // namespace urwald::python
