#include <pybind11/stl/filesystem.h>

#include <cerrno>
#include <exception>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "common.hpp"
#include "urwald/io/model_file.hpp"

namespace urwald::python {
namespace {

/// Gives FileNotFoundError and its relatives, with errno and the file's name.
void translate_file_error(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const std::filesystem::filesystem_error& error) {
    errno = error.code().value();
    PyErr_SetFromErrnoWithFilename(PyExc_OSError, error.path1().c_str());
  }
}

py::bytes forest_to_bytes(const Forest& forest, int threads) {
  return without_gil(threads, py::none(), [&](const auto& run) { return to_bytes(forest, run); });
}

}  // namespace

void bind_io(py::module_ module) {
  using Path = std::filesystem::path;
  py::register_local_exception_translator(translate_file_error);
  module.attr("FORMAT_VERSION") = kFormatVersion;

  module.def("to_bytes", forest_to_bytes);
  module.def("from_bytes", [](const py::bytes& data, int threads) {
    const std::string_view bytes = data;
    return without_gil(threads, py::none(),
                       [&](const auto& run) { return from_bytes(bytes, run); });
  });
  module.def("save", [](const Forest& forest, const Path& path, int threads) {
    without_gil(threads, py::none(), [&](const auto& run) { save(forest, path, run); });
  });
  module.def("load", [](const Path& path, int threads) {
    return without_gil(threads, py::none(), [&](const auto& run) { return load(path, run); });
  });

  module.def("attach", [](Forest forest, const std::string& key, const py::bytes& value) {
    forest.metadata[key] = value;
    return forest;
  });
  module.def("detach", [](Forest forest, const std::string& key) {
    const auto entry = forest.metadata.extract(key);
    const py::object value = entry ? py::object(py::bytes(entry.mapped())) : py::none();
    return std::make_pair(std::move(forest), value);
  });
}

}  // namespace urwald::python
