#pragma once

#include <cstddef>
#include <functional>

namespace urwald {

/// How a long call runs. Nothing here changes its result.
struct Execution {
  /// 0 takes as many threads as OpenMP allows.
  int threads = 0;

  /// Called on the calling thread with the tasks done and the tasks in all, of the stage that is
  /// running: about twenty times a second, and when the stage ends. An exception from it stops the
  /// call and reaches the caller.
  std::function<void(std::size_t done, std::size_t total)> progress;
};

}  // namespace urwald
