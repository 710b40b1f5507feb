#pragma once

#include <cstddef>
#include <cstdint>

#include "urwald/detail/random.hpp"
#include "urwald/detail/span.hpp"
#include "urwald/split/search.hpp"
#include "urwald/train/frame.hpp"

namespace urwald::detail {

/// The most columns that are loaded at once.
inline constexpr std::size_t kBatch = 32;

/// The filter that lets FeatureDraw::take keep all that it draws.
struct AnyFeature {
  bool operator()(std::uint32_t /*feature*/) const { return true; }
};

/// Feature bagging: draws a node's live features without replacement. Those that prove constant do
/// not count, and leave the list for good.
class FeatureDraw {
 public:
  FeatureDraw(LiveFeatures& live, Random random) : live_(live), random_(random) {}

  bool exhausted() const { return live_.count == 0; }

  /// Draws until `features` is full of ones that pass `may_vary`. Returns how many it got.
  template <class MayVary>
  std::size_t take(Span<std::uint32_t> features, const MayVary& may_vary) {
    std::uint32_t* const live = live_.list.data();
    Random random = random_;
    std::size_t left = live_.count;
    std::size_t count = 0;
    while (count < features.size() && left > 0) {
      const std::uint32_t at = random.below(static_cast<std::uint32_t>(left));
      const std::uint32_t feature = live[at];
      live[at] = live[--left];
      features[count] = feature;
      count += static_cast<std::size_t>(may_vary(feature));
    }
    random_ = random;
    live_.count = left;
    return count;
  }

  /// Puts back the features that did vary.
  void restore(Span<const std::uint32_t> varied) {
    std::uint32_t* const end = live_.features().end();
    for (std::size_t i = 0; i < varied.size(); ++i) end[i] = varied[i];
    live_.count += varied.size();
  }

 private:
  LiveFeatures& live_;
  Random random_;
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
