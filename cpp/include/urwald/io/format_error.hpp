#pragma once

#include <stdexcept>
#include <string>

namespace urwald {

/// The bytes are not a model that this version can read, or a forest is unfit to be written.
class FormatError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

namespace detail::io {

[[noreturn]] inline void damaged(const char* fault) {
  throw FormatError(std::string("the model is damaged: ") + fault);
}

[[gnu::always_inline]] inline void expect(bool holds, const char* fault) {
  if (!holds) damaged(fault);
}

}  // namespace detail::io
}  // namespace urwald
