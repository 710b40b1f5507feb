#include "common.hpp"

namespace urwald::python {

void bind_predict(py::module_ /*module*/) {}

}  // namespace urwald::python
