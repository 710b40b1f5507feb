#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <stdexcept>

#include "urwald/criteria/criterion.hpp"
#include "urwald/data/dataset.hpp"
#include "urwald/split/search.hpp"
#include "urwald/train/options.hpp"

namespace urwald::detail {

/// A criterion made ready for one dataset.
struct SearchFactory {
  std::function<std::unique_ptr<Search>()> make;  ///< Called once for each thread.
  std::size_t width = 1;                          ///< See Forest.
  bool estimates_target = true;
  /// If not null, what categorical levels are to be ordered by, in place of the dataset.
  std::shared_ptr<const Dataset> order_by;
};

/// Searches for any criterion, any number of outputs, and monotonic constraints.
inline SearchFactory general_searches(const Dataset&, const Options&) {
  throw std::invalid_argument("this criterion is not supported");
}

}  // namespace urwald::detail
