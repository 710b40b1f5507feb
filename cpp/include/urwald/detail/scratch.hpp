#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <vector>

#include "urwald/detail/parallel.hpp"

namespace urwald::detail {

/// One T for each thread of a loop, made when that thread first asks for it.
template <class T>
class PerThread {
 public:
  explicit PerThread(const Execution& execution) : items_(thread_count(execution)) {}

  template <class... Arguments>
  T& get(const Worker& worker, const Arguments&... arguments) {
    std::unique_ptr<T>& item = items_[worker.index()];
    if (!item) item = std::make_unique<T>(arguments...);
    return *item;
  }

 private:
  std::vector<std::unique_ptr<T>> items_;
};

/// Uninitialised numbers: on the stack if they are few, so that one row allocates nothing.
template <class T>
class SmallBuffer {
 public:
  explicit SmallBuffer(std::size_t size) : large_(size > kSmall ? size : 0) {}  // NOLINT: small_

  T* data() { return large_.empty() ? small_.data() : large_.data(); }

 private:
  static constexpr std::size_t kSmall = 2048;
  std::array<T, kSmall> small_;
  std::vector<T> large_;
};

}  // namespace urwald::detail
