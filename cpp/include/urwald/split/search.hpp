#pragma once

// What the grower and a search for the best split say to each other.
//
//   rank    the place of a value among the distinct values of its feature, from 0
//   slot    the place of a feature among those drawn for the node, which is random
//   cut     a candidate split: ranks at or below `rank` go left
//   gain    how much a cut lowers weight x impurity, in the units of the rows' weights

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

#include "urwald/detail/parallel.hpp"
#include "urwald/detail/span.hpp"
#include "urwald/model/tree_draft.hpp"

namespace urwald::detail {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr std::int32_t kMissingRank = std::numeric_limits<std::int32_t>::max();

/// Arrays over a node's rows can be read up to the next multiple of this.
inline constexpr std::size_t kPadding = 16;

constexpr std::size_t padded(std::size_t count) { return (count + kPadding - 1) & ~(kPadding - 1); }

/// Doubles kept as two planes of 32-bit halves, so that one kernel can move everything in a node.
struct DoublePlanes {
  const std::uint32_t* low = nullptr;
  const std::uint32_t* high = nullptr;

  double operator[](std::size_t i) const {
    const std::uint64_t bits = std::uint64_t{high[i]} << 32 | low[i];
    double value = 0;
    std::memcpy(&value, &bits, sizeof value);
    return value;
  }
};

/// The distinct in-bag rows of a node, by ascending class of the first output.
struct NodeRows {
  std::size_t count = 0;
  const std::uint32_t* ids = nullptr;    ///< Rows of the dataset. Null for the fused searches.
  const std::int32_t* labels = nullptr;  ///< Of the first output, in classification.
  DoublePlanes values;                   ///< For the fused search of squared error.
  const std::int32_t* draws = nullptr;   ///< The weights if they are whole numbers; else null, and
  DoublePlanes weights;                  ///< they are here.
  double lower = -kInfinity;             ///< What monotonic constraints allow the node to predict.
  double upper = kInfinity;

  double weight(std::size_t i) const { return draws != nullptr ? draws[i] : weights[i]; }
};

/// Smaller nodes have no columns of entries: see RankColumn::places.
inline constexpr std::size_t kLeastRowsForEntries = 128;

/// One drawn feature over the rows of a node. It is not constant there.
struct RankColumn {
  const std::int32_t* ranks = nullptr;  ///< kMissingRank for a gap, and in the padding.
  std::int32_t low = 0;                 ///< The extremes among the values that are present.
  std::int32_t high = 0;
  bool has_missing = false;
  std::uint32_t slot = 0;
  std::uint32_t feature = 0;

  /// Only for a search that reads_entries(). If not empty, `ranks` are those of the rows at these
  /// places in the node, and all other rows have `zero_rank`.
  Span<const std::int32_t> places{};
  std::int32_t zero_rank = 0;

  std::size_t span() const { return static_cast<std::size_t>(high - low); }
  bool varies() const { return has_missing ? high >= 0 : low < high; }
};

struct LeafLimits {
  std::size_t rows = 1;
  double weight = 0;
};

/// A feature without gaps has cuts at low .. high - 1. One with gaps has each of them twice, with
/// the gaps left and right, and also the cut at `high` with the gaps right: missing or not.
struct Cut {
  double gain = -kInfinity;
  std::uint32_t slot = 0;
  std::int32_t rank = 0;
  bool missing_left = false;
  double middle = 0;  ///< Under a monotonic constraint, the mean of the two sides' predictions.
};

/// Keeps the best cut. Gains that differ by rounding alone are a tie, and ties are decided in a way
/// that the order of the offers does not change: by slot, which the seed has shuffled.
class BestCut {
 public:
  /// `scale` is the size of the terms whose difference is a gain.
  explicit BestCut(double scale = 0) : noise_(1e-14 * scale) {}

  bool found() const { return cut_.gain > -kInfinity; }
  const Cut& cut() const { return cut_; }

  /// No gain below this can win.
  double floor() const { return floor_; }

  /// The least gain that ties with `gain`.
  double tie_floor(double gain) const { return gain * (gain > 0 ? 1 - 1e-12 : 1 + 1e-12) - noise_; }

  void offer(const Cut& cut) {
    if (!(cut.gain >= floor_)) return;
    if (cut_.gain >= tie_floor(cut.gain) && order(cut_) <= order(cut)) return;
    cut_ = cut;
    floor_ = tie_floor(cut.gain);
  }

 private:
  static std::uint64_t order(const Cut& cut) {
    return std::uint64_t{cut.slot} << 32 | std::uint64_t{cut.missing_left} << 31 |
           static_cast<std::uint32_t>(cut.rank);
  }

  Cut cut_;
  double noise_;
  double floor_ = std::numeric_limits<double>::lowest();
};

struct NodeSummary {
  double weight = 0;
  bool pure = false;  ///< No split can gain anything.
  double scale = 0;   ///< For BestCut.
  /// The gain of a cut that leaves two pure sides, if the node could have one.
  double perfect_gain = kInfinity;
};

/// Finds the best cut of one node at a time. Each thread has its own.
class Search {
 public:
  Search() = default;
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;
  virtual ~Search() = default;

  /// Makes `rows` the node that the other calls are about.
  virtual NodeSummary open(const NodeRows& rows) = 0;

  /// Offers `best` the best cuts within `limits`. A node's columns may come in several calls.
  virtual void scan(Span<const RankColumn> columns, const LeafLimits& limits, BestCut& best,
                    const Worker& worker) = 0;

  /// Whether `scan` takes sparse columns as they are: see RankColumn::places.
  virtual bool reads_entries() const { return false; }

  /// Appends the node's answer to `tree.values`, and in classification to `tree.classes`.
  virtual void write_leaf(TreeDraft& tree) = 0;
};

}  // namespace urwald::detail
