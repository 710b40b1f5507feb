#include "common.hpp"

namespace urwald::python {

void bind_exchange(py::module_ /*module*/) {}

}  // namespace urwald::python
