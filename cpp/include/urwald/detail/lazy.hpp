#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace urwald::detail {

/// A value that is made when first needed. Copies share it, and so may threads.
template <class T>
class Lazy {
 public:
  /// `make` runs outside the lock, so that it stays interruptible. Two threads may both run it.
  template <class Make>
  const T& get(const Make& make) const {
    if (const T* known = peek()) return *known;
    T made = make();
    const std::lock_guard lock(state_->mutex);
    return state_->value ? *state_->value : state_->value.emplace(std::move(made));
  }

  /// Null if the value has not been made.
  const T* peek() const {
    const std::lock_guard lock(state_->mutex);
    return state_->value ? &*state_->value : nullptr;
  }

 private:
  struct State {
    std::mutex mutex;
    std::optional<T> value;
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace urwald::detail
