#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/detail/random.hpp"
#include "urwald/detail/span.hpp"
#include "urwald/split/search.hpp"
#include "urwald/train/frame.hpp"

namespace urwald::detail {

/// The most columns that are loaded at once.
inline constexpr std::size_t kBatch = 32;

/// Feature bagging: draws a node's live features without replacement. Those that prove constant do
/// not count, and leave the list for good.
class FeatureDraw {
 public:
  FeatureDraw(std::vector<std::uint32_t>& live, Random& random)
      : live_(live), random_(random), left_(live.size()) {}

  bool exhausted() const { return left_ == 0; }

  /// Draws until `features` is full of ones that pass `may_vary`. Returns how many it got.
  template <class MayVary>
  std::size_t take(Span<std::uint32_t> features, const MayVary& may_vary) {
    std::uint32_t* const live = live_.data();
    Random random = random_;
    std::size_t left = left_;
    std::size_t count = 0;
    while (count < features.size() && left > 0) {
      const std::uint32_t at = random.below(static_cast<std::uint32_t>(left));
      const std::uint32_t feature = live[at];
      live[at] = live[--left];
      features[count] = feature;
      count += static_cast<std::size_t>(may_vary(feature));
    }
    random_ = random;
    left_ = left;
    return count;
  }

  /// Ends the draw, and puts back the features that did vary.
  void restore(Span<const std::uint32_t> varied) {
    for (const std::uint32_t feature : varied) live_[left_++] = feature;
    live_.resize(left_);
  }

 private:
  std::vector<std::uint32_t>& live_;
  Random& random_;
  std::size_t left_;
};

/// Reads the features of one node at a time from the ranked table. Each thread has its own.
class FeatureSource {
 public:
  FeatureSource() = default;
  FeatureSource(const FeatureSource&) = delete;
  FeatureSource& operator=(const FeatureSource&) = delete;
  virtual ~FeatureSource() = default;

  /// Makes `frame` the node that `draw` is about.
  virtual void open(Frame& frame) = 0;

  /// Draws at most `wanted` features, and loads those that vary. The columns last until the next
  /// call, and the caller may change them.
  virtual Span<RankColumn> draw(Frame& frame, FeatureDraw& features, std::size_t wanted) = 0;

  /// Loads one feature of any node.
  virtual RankColumn column(const Frame& frame, std::uint32_t feature) = 0;
};

}  // namespace urwald::detail
