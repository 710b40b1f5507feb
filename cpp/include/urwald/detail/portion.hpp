#pragma once

#include <algorithm>
#include <cstddef>

#include "urwald/execution.hpp"

namespace urwald::detail {

/// Calls `work(first, count, execution)` on consecutive portions of `total` things. The loops
/// inside report their progress as part of the whole, so a job that works in portions has one bar.
template <class Work>
void for_each_portion(std::size_t total, std::size_t most, const Execution& whole,
                      const Work& work) {
  for (std::size_t first = 0; first < total; first += most) {
    const std::size_t count = std::min(most, total - first);
    std::size_t reached = 0;
    Execution part{whole.threads, {}};
    if (whole.progress) {
      part.progress = [&](std::size_t done, std::size_t tasks) {
        reached = std::max(reached, count * done / std::max<std::size_t>(tasks, 1));
        whole.progress(first + reached, total);
      };
    }
    work(first, count, part);
  }
}

/// For a short stage inside a portion: it can be interrupted, but does not move the bar.
inline Execution unmeasured(const Execution& execution) {
  if (!execution.progress) return execution;
  return {execution.threads, [&](std::size_t, std::size_t tasks) { execution.progress(0, tasks); }};
}

/// A step of many stages reports only its place among the steps, so that the job has one bar.
inline Execution at_step(const Execution& whole, std::size_t step, std::size_t steps) {
  if (!whole.progress) return whole;
  return {whole.threads, [&whole, step, steps](auto...) { whole.progress(step, steps); }};
}

}  // namespace urwald::detail
