#include "common.hpp"

namespace urwald::python {

void bind_train(py::module_ /*module*/) {}

}  // namespace urwald::python
