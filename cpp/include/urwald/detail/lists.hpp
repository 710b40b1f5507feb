#pragma once

#include <cstddef>
#include <numeric>
#include <vector>

#include "urwald/detail/span.hpp"

namespace urwald::detail {

/// A sparse matrix as lists: list i holds the items starts[i] .. starts[i + 1] - 1.
template <class Item>
struct Lists {
  std::vector<std::size_t> starts;
  std::vector<Item> items;

  Span<const Item> operator[](std::size_t i) const {
    return {items.data() + starts[i], starts[i + 1] - starts[i]};
  }

  /// Refills the lists by a counting sort: `each(add)` calls `add(list, item)` for all items,
  /// twice.
  template <class Each>
  void collect(std::size_t lists, const Each& each) {
    starts.assign(lists + 2, 0);
    each([&](std::size_t list, const Item&) { ++starts[list + 2]; });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    items.resize(starts.back());
    each([&](std::size_t list, const Item& item) { items[starts[list + 1]++] = item; });
    starts.pop_back();
  }
};

}  // namespace urwald::detail
