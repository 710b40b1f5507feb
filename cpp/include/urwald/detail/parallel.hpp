#pragma once

// The only header that knows OpenMP: the loop, the first exception, cancellation, progress, fork.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <mutex>

#include "urwald/execution.hpp"

#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>
#endif

namespace urwald::detail {

/// How many pieces of this size it takes to hold `whole`.
constexpr std::size_t pieces(std::size_t whole, std::size_t size) {
  return (whole + size - 1) / size;
}

/// The most threads that a loop under `execution` uses; every Worker::index() is below it.
inline std::size_t thread_count([[maybe_unused]] const Execution& execution) {
#ifdef _OPENMP
  constexpr int kMostThreads = 1024;  // OpenMP ends the process if it cannot start its threads.
  return std::min(execution.threads > 0 ? execution.threads : omp_get_max_threads(), kMostThreads);
#else
  return 1;
#endif
}

/// What the threads of one loop share.
class Team {
 public:
  Team(std::size_t tasks, const Execution& execution) : tasks_(tasks), execution_(execution) {}

  /// One thread's part of the loop. Thread 0 is the caller, who alone reports progress.
  template <class Task>
  void work(std::size_t thread, const Task& task) noexcept {
    {
      const std::lock_guard lock(mutex_);
      ++working_;
    }
    guarded([&] {
      for (std::size_t i = next_++; i < tasks_; i = next_++) {
        poll(thread);
        task(i);
        ++done_;
      }
    });
    std::unique_lock lock(mutex_);
    if (--working_ == 0) idle_.notify_all();
    if (thread != 0 || !execution_.progress) return;
    // The caller keeps reporting, or nothing could interrupt another thread's long task.
    while (!idle_.wait_for(lock, kInterval, [&] { return working_ == 0; })) {
      lock.unlock();
      guarded([&] { poll(0); });
      lock.lock();
    }
  }

  void poll(std::size_t thread) {
    if (failed_.load(std::memory_order_relaxed)) throw Cancelled{};
    if (thread != 0 || !execution_.progress || Clock::now() < next_report_) return;
    execution_.progress(done_, tasks_);
    next_report_ = Clock::now() + kInterval;
  }

  /// The end is always reported, so that the last report does not depend on the clock.
  void finish() const {
    if (error_) std::rethrow_exception(error_);
    if (execution_.progress && tasks_ > 0) execution_.progress(tasks_, tasks_);
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval{50};
  struct Cancelled {};

  template <class Step>
  void guarded(const Step& step) noexcept {
    try {
      step();
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  // One deadline for all of a thread's loops, so that a series of short ones is interruptible too.
  static inline thread_local Clock::time_point next_report_{};

  std::size_t tasks_;
  const Execution& execution_;
  std::atomic<std::size_t> next_{0};
  std::atomic<std::size_t> done_{0};
  std::atomic<bool> failed_{false};
  std::exception_ptr error_;
  std::mutex mutex_;
  std::condition_variable idle_;
  std::size_t working_ = 0;
};

/// A task's handle on the thread that runs it.
class Worker {
 public:
  Worker(Team& team, std::size_t index) : team_(team), index_(index) {}

  /// Picks per-thread scratch space.
  std::size_t index() const { return index_; }

  /// A long task calls this every few milliseconds. It throws if the loop has to stop.
  void poll() const { team_.poll(index_); }

 private:
  Team& team_;
  std::size_t index_;
};

/// Runs `task(i, worker)` for each i below `tasks`, and rethrows the first exception.
template <class Task>
void parallel_for(std::size_t tasks, const Execution& execution, const Task& task) {
  Team team(tasks, execution);
  const auto work = [&](std::size_t thread) {
    const Worker worker(team, thread);
    team.work(thread, [&](std::size_t i) { task(i, worker); });
  };
#ifdef _OPENMP
  if (const int threads = static_cast<int>(std::min(tasks, thread_count(execution))); threads > 1) {
    // A forked child would wait for ever on libgomp's pooled threads, so release them first.
    [[maybe_unused]] static const int fork_handler =
        pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
#pragma omp parallel num_threads(threads)
    work(omp_get_thread_num());
    team.finish();
    return;
  }
#endif
  work(0);
  team.finish();
}

}  // namespace urwald::detail
