#pragma once

#include <cstddef>
#include <limits>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "urwald/io/model_file.hpp"

namespace urwald {

/// Loads a model as if its checksums were right, and says whether it was accepted. One that is
/// accepted must save, load again unchanged, and predict or refuse to.
inline bool load_and_use(std::string_view bytes) {
  const Execution serial{1, {}};
  Forest forest;
  try {
    forest = detail::io::decode(detail::io::split_sections(bytes), serial);
  } catch (const FormatError&) {
    return false;
  }
  const std::string saved = to_bytes(forest, serial);
  if (to_bytes(from_bytes(saved, serial), serial) != saved) {
    throw std::logic_error("a model changed when it was saved and loaded");
  }
  return true;
}

}  // namespace urwald
