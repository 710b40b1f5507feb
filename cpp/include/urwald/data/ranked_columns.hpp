#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/data/cell_reader.hpp"
#include "urwald/data/ranking.hpp"
#include "urwald/data/scale.hpp"
#include "urwald/data/tiles.hpp"
#include "urwald/detail/buffer.hpp"
#include "urwald/detail/parallel.hpp"

namespace urwald::detail {

inline constexpr std::size_t kRankBlock = 256;  ///< The most rows that are read at a time.

}  // namespace urwald::detail

#define URWALD_KERNELS "urwald/data/ranked_columns.simd.hpp"
#include "urwald/detail/each_isa.hpp"

namespace urwald::detail {

/// The ranks of every column, until they are packed. Levels and small whole numbers are their own
/// ranks and take no memory. Other columns are sorted, and keep as few bytes as their ranks need.
class RankedColumns {
 public:
  /// What a thread needs to read.
  struct Scratch {
    Buffer<double> cells;
    alignas(kCacheLine) std::array<std::int32_t, kRankBlock> ranks{};
  };

  /// Fills in `scales`, which must outlive it.
  RankedColumns(const CellReader& cells, std::vector<Scale>& scales, const Execution& execution)
      : cells_(cells),
        scales_(scales),
        chunks_(Extent{0, cells.rows()}.parts(kRankChunk)),
        surveys_(survey(execution)),
        bytes_(scales.size()) {
    for (std::size_t j = 0; j < scales.size(); ++j) {
      const Survey& seen = surveys_[j];
      if (const Feature& feature = cells.features()[j]; feature.kind != FeatureKind::numeric) {
        scales[j] = Scale(0, feature.levels.size());
      } else if (seen.small_numbers() && seen.low <= seen.high) {
        scales[j] = Scale(seen.low, static_cast<std::size_t>(seen.high - seen.low) + 1);
      }
    }
    sort(scales, execution);
  }

  bool has_missing(std::size_t feature) const { return surveys_[feature].has_missing; }

  /// Calls `visit(feature, ranks)` for each column of a tile that starts at a chunk; -1 is a gap.
  template <class Visit>
  void read(const Tile& tile, Scratch& scratch, const Visit& visit) const {
    const Span<std::int32_t> ranks(scratch.ranks.data(), tile.rows.count);
    const auto subtract_first = URWALD_DISPATCH(subtract_first);
    const auto put_byte = URWALD_DISPATCH(put_byte);
    const auto unsorted = [&](std::size_t j) { return bytes_[j].empty(); };
    cells_.read(tile, scratch.cells, unsorted, [&](std::size_t j, Span<const double> cells) {
      subtract_first(cells, scales_[j][0], ranks.data());
      visit(j, ranks);
    });
    const std::size_t plane = chunks_ * kRankChunk;
    for (std::size_t j = tile.columns.first; j < tile.columns.end(); ++j) {
      for (std::size_t byte = 0; byte * plane < bytes_[j].size(); ++byte) {
        put_byte(&bytes_[j][byte * plane + tile.rows.first], tile.rows.parts(kRankChunk), byte,
                 ranks.data());
      }
      if (!unsorted(j)) visit(j, ranks);
    }
  }

 private:
  bool needs_sorting(std::size_t j, const Survey& seen) const {
    return !seen.small_numbers() && cells_.features()[j].kind == FeatureKind::numeric;
  }

  /// Stops reading a column once it is known to need sorting.
  std::vector<Survey> survey(const Execution& execution) const {
    std::vector<std::vector<Survey>> by_thread(thread_count(execution));
    std::vector<Buffer<double>> rooms(by_thread.size());
    const auto survey_cells = URWALD_DISPATCH(survey_cells);
    for_tiles(cells_.all(), {kRankBlock, 1024}, execution, [&](const Tile& tile, const Worker& w) {
      std::vector<Survey>& seen = by_thread[w.index()];
      seen.resize(scales_.size());
      cells_.read(
          tile, rooms[w.index()], [&](std::size_t j) { return !needs_sorting(j, seen[j]); },
          [&](std::size_t j, Span<const double> cells) { seen[j].add(survey_cells(cells)); });
    });
    std::vector<Survey> all(scales_.size());
    for (const std::vector<Survey>& seen : by_thread) {
      for (std::size_t j = 0; j < seen.size(); ++j) all[j].add(seen[j]);
    }
    return all;
  }

  void sort(std::vector<Scale>& scales, const Execution& execution) {
    std::vector<Ranker> rankers(thread_count(execution));
    std::vector<Buffer<double>> rooms(rankers.size());
    const auto wanted = [&](std::size_t j) { return needs_sorting(j, surveys_[j]); };
    const auto sort_tile = [&](const Tile& tile, const Worker& worker) {
      Ranker& ranker = rankers[worker.index()];
      cells_.read(tile, rooms[worker.index()], wanted, [&](std::size_t j, Span<double> cells) {
        scales[j] = ranker.rank(cells, worker);
        surveys_[j].has_missing = ranker.has_missing();
        keep(ranker.ranks(), scales[j].size(), bytes_[j]);
      });
    };
    for_tiles(cells_.all(), whole_columns(cells_.rows()), execution, sort_tile);
  }

  void keep(const std::int32_t* ranks, std::size_t distinct, std::vector<std::uint8_t>& to) const {
    const std::size_t planes = (64 - __builtin_clzll(distinct | 1) + 7) / 8;
    to.resize(planes * chunks_ * kRankChunk);
    for (std::size_t byte = 0; byte < planes; ++byte) {
      URWALD_DISPATCH(take_byte)(ranks, chunks_, byte, &to[byte * chunks_ * kRankChunk]);
    }
  }

  const CellReader& cells_;
  const std::vector<Scale>& scales_;
  std::size_t chunks_;
  std::vector<Survey> surveys_;
  std::vector<std::vector<std::uint8_t>> bytes_;  ///< By feature: rank + 1, in planes of bytes.
};

}  // namespace urwald::detail
