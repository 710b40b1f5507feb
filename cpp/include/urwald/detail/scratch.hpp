#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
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

/// Scratch space that is kept from one call to the next, since fresh memory is slow to touch.
/// Threads may share it.
template <class T>
class Spares {
 public:
  /// A spare one, or else a new one.
  T take() {
    const std::lock_guard lock(mutex_);
    if (items_.empty()) return {};
    T item = std::move(items_.back());
    items_.pop_back();
    return item;
  }

  void put(T item) {
    const std::lock_guard lock(mutex_);
    items_.push_back(std::move(item));
  }

 private:
  std::mutex mutex_;
  std::vector<T> items_;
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
