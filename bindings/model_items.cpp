// Finds the distinct items of a NumPy vector of any dtype, by their bytes.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <vector>

#include "common.hpp"
#include "urwald/detail/random.hpp"

namespace urwald::python {
namespace {

/// Numbers items in order of appearance. `Size` is their size in bytes, or 0 if only `size` is.
template <std::size_t Size>
class ItemNumbers {
 public:
  ItemNumbers(const char* data, py::ssize_t stride, std::size_t size)
      : data_(data), stride_(stride), size_(size) {}

  std::int32_t number(py::ssize_t row) {
    std::int32_t& found = slot(row);
    if (found != kEmpty) return found;
    const auto added = found = static_cast<std::int32_t>(first_rows.size());
    first_rows.push_back(row);
    if (first_rows.size() * 2 > slots_.size()) grow();
    return added;
  }

  std::vector<py::ssize_t> first_rows;

 private:
  static constexpr std::int32_t kEmpty = -1;

  std::size_t size() const { return Size != 0 ? Size : size_; }
  const char* item(py::ssize_t row) const { return data_ + row * stride_; }

  std::uint64_t hash(const char* bytes) const {
    std::uint64_t mixed = 0;
    std::size_t at = 0;
    for (std::uint64_t word = 0; at + sizeof word <= size(); at += sizeof word) {
      std::memcpy(&word, bytes + at, sizeof word);
      mixed = detail::scramble(mixed + word);
    }
    if (at == size()) return mixed;
    std::uint64_t rest = 0;
    for (; at < size(); ++at) rest = rest << 8 | static_cast<unsigned char>(bytes[at]);
    return detail::scramble(mixed + rest);
  }

  /// The slot that has the number of this row's item, or the empty one where it belongs.
  std::int32_t& slot(py::ssize_t row) {
    for (std::uint64_t at = hash(item(row));; ++at) {
      std::int32_t& held = slots_[at & (slots_.size() - 1)];
      if (held == kEmpty || std::memcmp(item(first_rows[held]), item(row), size()) == 0) {
        return held;
      }
    }
  }

  void grow() {
    slots_.assign(slots_.size() * 4, kEmpty);
    std::int32_t next = 0;
    for (const py::ssize_t row : first_rows) slot(row) = next++;
  }

  const char* data_;
  py::ssize_t stride_;
  std::size_t size_;
  std::vector<std::int32_t> slots_ = std::vector<std::int32_t>(1024, kEmpty);
};

template <std::size_t Size>
py::tuple number_items(const py::array& array) {
  const py::ssize_t rows = array.size();
  ItemNumbers<Size> numbers(static_cast<const char*>(array.data()), array.strides(0),
                            array.itemsize());
  py::array_t<std::int32_t> codes(rows);
  std::int32_t* out = codes.mutable_data();
  constexpr py::ssize_t kBetweenSignals = 1 << 20;
  for (py::ssize_t begin = 0; begin < rows; begin += kBetweenSignals) {
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    const py::gil_scoped_release released;
    const py::ssize_t end = std::min(rows, begin + kBetweenSignals);
    for (py::ssize_t row = begin; row < end; ++row) out[row] = numbers.number(row);
  }
  const std::size_t count = numbers.first_rows.size();
  return py::make_tuple(codes, to_array(std::move(numbers.first_rows), {count}));
}

}  // namespace

void bind_items(py::module_& module) {
  module.def("distinct_items", [](const py::array& array) {
    if (array.ndim() != 1 || array.size() > std::numeric_limits<std::int32_t>::max()) {
      throw py::value_error("expected a vector of fewer than 2^31 rows");
    }
    switch (array.itemsize()) {
      case 1:
        return number_items<1>(array);
      case 4:
        return number_items<4>(array);
      case 8:
        return number_items<8>(array);
      default:
        return number_items<0>(array);
    }
  });
}

}  // namespace urwald::python
