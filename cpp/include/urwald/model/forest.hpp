#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "urwald/model/sampling_plan.hpp"
#include "urwald/model/schema.hpp"
#include "urwald/model/tree.hpp"

namespace urwald {

enum class Aggregation : std::uint8_t { mean, vote, median, trimmed_mean, oob_weighted };
enum class TieBreak : std::uint8_t { first, prior, posterior, random };

/// The variance of a forest's answer over training samples, as a share of the variance of its
/// trees, on average over rows like the training rows. A row's share is about in proportion to its
/// evenness, 4 / (3 + the kurtosis of its trees' answers), which is 4 p (1 - p) for votes and small
/// where a few trees dissent. This is the share at an evenness of 1.
struct VarianceRatio {
  /// A bagged forest measures it as it reaches this size, where that adds little to the fit.
  static constexpr std::size_t kLeastTrees = 200;

  double estimate = 0;  ///< Unbiased, so it can be negative.
  double noise = 0;     ///< Its standard deviation.

  bool measured() const { return noise > 0; }
};

/// A fitted forest: plain data. Copies share their trees, which never change.
struct Forest {
  Schema schema;
  std::vector<std::shared_ptr<const Tree>> trees;

  /// The numbers in one tree's answer: all classes, or the components of a regression leaf.
  std::size_t width = 1;
  /// False if the criterion chose the leaf values, so that they need not estimate the target.
  bool estimates_target = true;
  std::string criterion;  ///< Its name.

  Aggregation aggregation = Aggregation::mean;
  TieBreak tie_break = TieBreak::first;
  std::vector<double> tree_scores;  ///< Out-of-bag accuracy or R² by tree; empty if not computed.

  std::uint64_t seed = 0;
  SamplingPlan sampling;
  VarianceRatio variance_ratio;
  std::uint64_t table_fingerprint = 0;  ///< Recognises the training table; 0 if not known.
  std::uint64_t target_fingerprint = 0;

  /// Saved with the model and not read by the core. The Python package keeps its parameters here.
  std::map<std::string, std::string> metadata;
};

}  // namespace urwald
