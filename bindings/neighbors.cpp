#include "common.hpp"

namespace urwald::python {

void bind_neighbors(py::module_ /*module*/) {}

}  // namespace urwald::python
