#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/detail/buffer.hpp"
#include "urwald/split/search.hpp"

namespace urwald::detail {

/// Which plane of a frame holds what. Only what a fit needs is moved at each split.
struct PlaneLayout {
  static constexpr std::size_t kAbsent = ~std::size_t{0};

  std::size_t positions = kAbsent;  ///< In the ranked table.
  std::size_t ids = kAbsent;        ///< In the dataset.
  std::size_t labels = kAbsent;
  std::size_t values = kAbsent;  ///< Two planes.
  std::size_t draws = kAbsent;
  std::size_t weights = kAbsent;  ///< Two planes.
  std::size_t words = 0;          ///< The first of the carried words of ranks.
  std::size_t planes = 0;

  /// Claims the next `count` planes.
  std::size_t add(std::size_t count) { return (planes += count) - count; }
};

/// What all nodes of one tree have in common.
struct TreeSetting {
  std::vector<LevelOrder> orders;
  std::vector<bool> barred;  ///< The features outside the tree's subspace; empty if it has all.

  const LevelOrder* order_of(std::uint32_t feature) const { return find_order(orders, feature); }
};

/// The features that are not known to be constant in a node.
struct LiveFeatures {
  Buffer<std::uint32_t> list;
  std::size_t count = 0;

  void assign(Span<const std::uint32_t> features) {
    count = features.size();
    std::copy_n(features.data(), count, list.reserve(count));
  }
  Span<std::uint32_t> features() const { return {list.data(), count}; }
};

/// A node that waits to be split, with all that its subtree depends on. Its rows are planes of
/// 32-bit words, one word of each for a row.
struct Frame {
  Buffer<std::uint32_t> memory;
  std::size_t stride = 0;
  std::size_t count = 0;

  const TreeSetting* tree = nullptr;
  LiveFeatures live;
  bool expects_constants = false;  ///< Whether an ancestor drew a constant feature.
  std::uint32_t node = 0;
  std::size_t depth = 0;
  std::uint64_t seed = 0;
  double lower = -kInfinity;
  double upper = kInfinity;

  void allocate(std::size_t rows, const PlaneLayout& layout) {
    count = rows;
    // Room for a whole vector after any row; an odd number of lines, so that planes share no set.
    stride = (padded(rows) + kPadding) | kPadding;
    memory.reserve(stride * layout.planes);
  }

  template <class T = std::uint32_t>
  T* plane(std::size_t index) const {
    return reinterpret_cast<T*>(memory.data() + index * stride);
  }

  NodeRows rows(const PlaneLayout& layout) const {
    NodeRows rows;
    rows.count = count;
    if (layout.ids != PlaneLayout::kAbsent) rows.ids = plane(layout.ids);
    if (layout.labels != PlaneLayout::kAbsent) rows.labels = plane<std::int32_t>(layout.labels);
    if (layout.values != PlaneLayout::kAbsent) {
      rows.values = {plane(layout.values), plane(layout.values + 1)};
    }
    if (layout.draws != PlaneLayout::kAbsent) {
      rows.draws = plane<std::int32_t>(layout.draws);
    } else {
      rows.weights = {plane(layout.weights), plane(layout.weights + 1)};
    }
    rows.lower = lower;
    rows.upper = upper;
    return rows;
  }
};

}  // namespace urwald::detail
