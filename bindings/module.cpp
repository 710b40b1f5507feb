#include <pybind11/pybind11.h>

namespace urwald::python {

void bind_model(pybind11::module_ module);
void bind_train(pybind11::module_ module);
void bind_criteria(pybind11::module_ module);
void bind_predict(pybind11::module_ module);
void bind_io(pybind11::module_ module);
void bind_inspect(pybind11::module_ module);
void bind_neighbors(pybind11::module_ module);
void bind_exchange(pybind11::module_ module);

}  // namespace urwald::python

PYBIND11_MODULE(_core, core) {
  using namespace urwald::python;
  bind_model(core.def_submodule("model"));
  bind_criteria(core.def_submodule("criteria"));
  bind_train(core.def_submodule("train"));
  bind_predict(core.def_submodule("predict"));
  bind_io(core.def_submodule("io"));
  bind_inspect(core.def_submodule("inspect"));
  bind_neighbors(core.def_submodule("neighbors"));
  bind_exchange(core.def_submodule("exchange"));
}
