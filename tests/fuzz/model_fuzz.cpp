#include <cstddef>
#include <cstdint>

#include "model_checks.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  urwald::load_and_use({reinterpret_cast<const char*>(data), size});
  return 0;
}
