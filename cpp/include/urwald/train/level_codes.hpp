#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "urwald/data/dataset.hpp"
#include "urwald/detail/parallel.hpp"
#include "urwald/limits.hpp"

namespace urwald::detail {

/// The categorical cells of a table, row by row. The levels of all columns are numbered in one
/// sequence, so that one pass over the rows can tally them all in one array.
class LevelCodes {
 public:
  struct Range {
    std::uint32_t feature;
    std::uint32_t first;   ///< The code of level 0.
    std::uint32_t levels;  ///< A gap has the code first + levels.
  };

  LevelCodes(const Dataset& data, const Execution& execution) {
    for (std::uint32_t j = 0; j < data.schema.features.size(); ++j) {
      const Feature& feature = data.schema.features[j];
      if (feature.kind != FeatureKind::categorical) continue;
      columns_.push_back({j, static_cast<std::uint32_t>(size_),
                          static_cast<std::uint32_t>(feature.levels.size())});
      size_ += feature.levels.size() + 1;
    }
    if (columns_.empty()) return;
    check_limit(size_, std::numeric_limits<std::uint32_t>::max(), "levels in all columns");

    constexpr std::size_t kBlock = 2048;
    const std::size_t rows = data.table.rows();
    codes_.resize(rows * columns_.size());
    parallel_for(pieces(rows, kBlock), execution, [&](std::size_t block, const Worker&) {
      for (std::size_t c = 0; c < columns_.size(); ++c) {
        const auto [j, first, levels] = columns_[c];
        const Feature& feature = data.schema.features[j];
        for (std::size_t row = block * kBlock; row < std::min(rows, (block + 1) * kBlock); ++row) {
          const double cell = data.table.at(row, j);
          codes_[row * columns_.size() + c] =
              first + (feature.holds(cell) ? static_cast<std::uint32_t>(cell) : levels);
        }
      }
    });
  }

  const std::vector<Range>& columns() const { return columns_; }
  std::size_t size() const { return size_; }  ///< Above every code.

  Span<const std::uint32_t> of_row(std::size_t row) const {
    return {codes_.data() + row * columns_.size(), columns_.size()};
  }

 private:
  std::vector<Range> columns_;
  std::vector<std::uint32_t> codes_;
  std::size_t size_ = 0;
};

}  // namespace urwald::detail
