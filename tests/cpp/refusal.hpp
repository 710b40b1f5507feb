#pragma once

#include <gmock/gmock.h>

#include <stdexcept>
#include <string>

namespace urwald::test {

/// Matches a call that throws std::invalid_argument with these words in its message.
inline auto refusal(const std::string& words) {
  return testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(words));
}

}  // namespace urwald::test
