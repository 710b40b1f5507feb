#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/data/cell_reader.hpp"
#include "urwald/data/ranking.hpp"
#include "urwald/data/scale.hpp"
#include "urwald/detail/lists.hpp"
#include "urwald/detail/parallel.hpp"

namespace urwald::detail {

/// The ranks of the training cells that are not 0, by feature and again by row.
class SparseTable {
 public:
  struct Entry {
    std::uint32_t index;  ///< The position in a feature's list, the feature in a row's.
    std::int32_t rank;    ///< -1 for a gap.
  };

  /// Whether a table is better kept like this than packed. It depends on the values alone, so a
  /// sparse matrix and its dense copy give the same forest.
  static bool suits(const CellReader& cells, const Execution& execution) {
    constexpr std::size_t kSmallTable = std::size_t{1} << 20;
    constexpr std::size_t kLargeTable = std::size_t{1} << 26;
    constexpr std::size_t kFewColumns = 64;
    const std::size_t size = cells.rows() * cells.features().size();
    // Packed rows are the faster at one entry in 40, but a large table cannot afford their memory.
    const std::size_t cells_per_entry = size > kLargeTable ? 16 : 64;
    return size > kSmallTable && cells.features().size() > kFewColumns &&
           cells.has_nonzeros_at_most(size / cells_per_entry, execution);
  }

  SparseTable(const CellReader& cells, const Execution& execution)
      : scales_(cells.features().size()), zero_ranks_(scales_.size()), by_feature_(scales_.size()) {
    std::vector<Scratch> by_thread(thread_count(execution));
    for_tiles(cells.all(), whole_columns(cells.rows()), execution,
              [&](const Tile& tile, const Worker& worker) {
                Scratch& own = by_thread[worker.index()];
                cells.read_nonzero(tile.columns, own.room, [&](std::size_t j, Cells nonzero) {
                  rank(j, cells.features()[j], nonzero, own, worker);
                });
              });
    by_row_.collect(cells.rows(), [&](const auto& add) {
      for (std::uint32_t feature = 0; feature < by_feature_.size(); ++feature) {
        for (const Entry& entry : by_feature_[feature])
          add(entry.index, Entry{feature, entry.rank});
      }
    });
  }

  const std::vector<Scale>& scales() const { return scales_; }
  std::size_t rows() const { return by_row_.starts.size() - 1; }
  std::size_t entries() const { return by_row_.items.size(); }
  std::int32_t zero_rank(std::size_t feature) const { return zero_ranks_[feature]; }
  Span<const Entry> feature(std::size_t feature) const { return by_feature_[feature]; }
  Span<const Entry> row(std::size_t position) const { return by_row_[position]; }

 private:
  using Cells = Span<const CellReader::Cell>;

  struct Scratch {
    Ranker ranker;
    Buffer<double> room;
    Buffer<double> values;
    Buffer<std::int32_t> levels;
  };

  void rank(std::size_t j, const Feature& feature, Cells cells, Scratch& own,
            const Worker& worker) {
    // One zero stands for all of them, and its copies fill the last vector.
    const Span<double> values(own.values.reserve(cells.size() + 1), cells.size() + 1);
    for (std::size_t i = 0; i < cells.size(); ++i) values[i] = cells[i].value;
    std::fill_n(&values[cells.size()], kCacheLine / sizeof(double), 0.0);
    const bool numeric = feature.kind == FeatureKind::numeric;
    scales_[j] = numeric ? own.ranker.rank(values, worker) : Scale(0, feature.levels.size());
    if (!numeric) URWALD_DISPATCH(subtract_first)(values, 0, own.levels.reserve(values.size()));
    const std::int32_t* const ranks = numeric ? own.ranker.ranks() : own.levels.data();
    zero_ranks_[j] = scales_[j].size() == 0 ? -1 : ranks[cells.size()];
    by_feature_[j].resize(cells.size());
    for (std::size_t i = 0; i < cells.size(); ++i) {
      by_feature_[j][i] = {cells[i].position, ranks[i]};
    }
  }

  std::vector<Scale> scales_;
  std::vector<std::int32_t> zero_ranks_;
  std::vector<std::vector<Entry>> by_feature_;
  Lists<Entry> by_row_;
};

}  // namespace urwald::detail
