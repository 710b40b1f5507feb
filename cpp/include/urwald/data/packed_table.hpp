#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "urwald/data/cell_reader.hpp"
#include "urwald/data/ranking.hpp"
#include "urwald/data/scale.hpp"
#include "urwald/detail/buffer.hpp"
#include "urwald/detail/parallel.hpp"

namespace urwald::detail {

inline std::uint32_t load_word(const char* from) {
  std::uint32_t word = 0;
  std::memcpy(&word, from, sizeof word);
  return word;
}

/// Where a row keeps one feature: rank + bias, in as few bits as that takes. 0 is then a gap.
struct Field {
  std::uint32_t byte = 0;  ///< Of the 32-bit word that holds it, which need not be aligned.
  std::uint32_t mask = 0;
  std::uint8_t shift = 0;
  std::uint8_t bias = 0;  ///< 1 if the feature has gaps.
};

/// The training rows as bit-packed ranks, so that a row of dozens of features is one cache line.
///
/// A node reads a feature either by gathering it from here, or from words that it carries along
/// with its rows. Carrying costs a move of every word at every split, so all words are carried only
/// if a node reads a good part of them. Categorical features always are, as each tree renumbers
/// them.
class PackedTable {
 public:
  PackedTable(const CellReader& cells, std::size_t features_read, const Execution& execution)
      : rows_(cells.rows()), fields_(cells.features().size()), scales_(fields_.size()) {
    const std::vector<Buffer<std::int32_t>> ranks = rank(cells, execution);
    lay_out(cells.features(), 32);
    if (row_words_ <= std::min<std::size_t>(3 * features_read, 48)) {
      carried_words_ = row_words_;
    } else {
      lay_out(cells.features(), 8);
    }
    pack(cells, ranks, execution);
  }

  const Field& field(std::size_t feature) const { return fields_[feature]; }
  const std::vector<Scale>& scales() const { return scales_; }
  std::size_t row_words() const { return row_words_; }
  std::size_t carried_words() const { return carried_words_; }  ///< The first of a row.
  const char* row(std::size_t position) const { return bytes_.data() + 4 * row_words_ * position; }

 private:
  static constexpr std::size_t kBlockRows = 256;

  /// Runs `task(first, count, worker)` on blocks of rows, which stay in cache for all features.
  template <class Task>
  void for_blocks(const Execution& execution, const Task& task) const {
    parallel_for((rows_ + kBlockRows - 1) / kBlockRows, execution, [&](auto i, const Worker& w) {
      task(i * kBlockRows, std::min(kBlockRows, rows_ - i * kBlockRows), w);
    });
  }

  std::vector<Survey> survey(const CellReader& cells, const Execution& execution) const {
    std::vector<std::vector<Survey>> by_thread(thread_count(execution));
    const auto survey_cells = URWALD_DISPATCH(survey_cells);
    for_blocks(execution, [&](std::size_t first, std::size_t count, const Worker& worker) {
      std::vector<Survey>& surveys = by_thread[worker.index()];
      surveys.resize(fields_.size());
      std::array<double, kBlockRows + 8> block;
      for (std::size_t j = 0; j < surveys.size(); ++j) {
        // A column that is going to be sorted shows its gaps then.
        if (!surveys[j].small_numbers() && cells.features()[j].levels.empty()) continue;
        cells.read(j, first, {block.data(), count});
        std::fill_n(&block[count], 8, block[0]);
        survey_cells(block.data(), count, surveys[j]);
      }
    });
    std::vector<Survey> all(fields_.size());
    for (const std::vector<Survey>& surveys : by_thread) {
      for (std::size_t j = 0; j < surveys.size(); ++j) all[j].add(surveys[j]);
    }
    return all;
  }

  /// Finds every scale and bias. Returns the ranks of the features that had to be sorted.
  std::vector<Buffer<std::int32_t>> rank(const CellReader& cells, const Execution& execution) {
    const std::vector<Survey> surveys = survey(cells, execution);
    std::vector<Buffer<std::int32_t>> ranks(fields_.size());
    std::vector<Ranker> rankers(thread_count(execution));
    constexpr std::size_t kCellsPerTask = 1 << 13;
    const std::size_t step = 1 + kCellsPerTask / rows_;
    parallel_for((ranks.size() + step - 1) / step, execution, [&](auto task, const Worker& worker) {
      for (std::size_t j = task * step; j < std::min(ranks.size(), (task + 1) * step); ++j) {
        const Survey& seen = surveys[j];
        fields_[j].bias = seen.has_missing;
        if (const Feature& feature = cells.features()[j]; feature.kind != FeatureKind::numeric) {
          scales_[j] = Scale(0, feature.levels.size());
        } else if (!seen.small_numbers()) {
          Ranker& ranker = rankers[worker.index()];
          cells.read(j, 0, {ranker.cells(rows_), rows_});
          std::int32_t* const own = ranks[j].reserve(rows_);
          scales_[j] = ranker.rank(own, worker);
          fields_[j].bias = std::find(own, own + rows_, -1) != own + rows_;
        } else if (seen.low <= seen.high) {
          scales_[j] = Scale(seen.low, static_cast<std::size_t>(seen.high - seen.low) + 1);
        }
      }
    });
    return ranks;
  }

  /// Places each field within a word that starts at a multiple of `alignment` bits.
  void lay_out(const std::vector<Feature>& features, std::size_t alignment) {
    std::size_t bit = 0;
    for (const bool categorical : {true, false}) {
      const std::size_t unit = categorical ? 32 : alignment;
      for (std::size_t j = 0; j < fields_.size(); ++j) {
        if ((features[j].kind == FeatureKind::categorical) != categorical) continue;
        Field& field = fields_[j];
        const std::size_t codes = std::max<std::size_t>(scales_[j].size() + field.bias, 2);
        const std::size_t width = 64 - __builtin_clzll(codes - 1);
        if (bit % unit + width > 32) bit += unit - bit % unit;
        field.byte = static_cast<std::uint32_t>(bit / unit * unit / 8);
        field.shift = static_cast<std::uint8_t>(bit % unit);
        field.mask = (std::uint32_t{1} << width) - 1;
        bit += width;
      }
      row_words_ = (bit + 31) / 32;
      bit = 32 * row_words_;
      if (categorical) carried_words_ = row_words_;
    }
  }

  void pack(const CellReader& cells, const std::vector<Buffer<std::int32_t>>& ranks,
            const Execution& execution) {
    char* const table = bytes_.reserve(4 * row_words_ * rows_);
    const auto subtract_first = URWALD_DISPATCH(subtract_first);
    std::vector<Buffer<std::uint32_t>> by_thread(thread_count(execution));
    for_blocks(execution, [&](std::size_t first, std::size_t count, const Worker& worker) {
      // Word by word first, where each feature is a loop that vectorises.
      std::uint32_t* const words = by_thread[worker.index()].reserve((row_words_ + 1) * kBlockRows);
      std::fill_n(words, (row_words_ + 1) * kBlockRows, 0);
      std::array<double, kBlockRows> block{};
      std::array<std::int32_t, kBlockRows> codes{};
      for (std::size_t j = 0; j < fields_.size(); ++j) {
        if (ranks[j].data() != nullptr) {
          std::copy_n(ranks[j].data() + first, count, codes.data());
        } else {
          cells.read(j, first, {block.data(), count});
          subtract_first(block.data(), count, scales_[j][0], codes.data());
        }
        const Field field = fields_[j];
        const unsigned shift = field.byte % 4 * 8 + field.shift;
        std::uint32_t* const word = words + field.byte / 4 * kBlockRows;
        for (std::int32_t& code : codes) code = (code + field.bias) & static_cast<int>(field.mask);
        for (std::size_t i = 0; i < kBlockRows; ++i) word[i] |= std::uint32_t(codes[i]) << shift;
        if ((std::uint64_t{field.mask} << shift >> 32) == 0) continue;
        for (std::size_t i = 0; i < kBlockRows; ++i)
          word[kBlockRows + i] |= codes[i] >> (32 - shift);
      }
      for (std::size_t i = 0; i < count; ++i) {
        char* const to = table + 4 * row_words_ * (first + i);
        for (std::size_t w = 0; w < row_words_; ++w)
          std::memcpy(to + 4 * w, words + w * kBlockRows + i, 4);
      }
    });
  }

  std::size_t rows_;
  std::vector<Field> fields_;
  std::vector<Scale> scales_;
  std::size_t row_words_ = 0;
  std::size_t carried_words_ = 0;
  Buffer<char> bytes_;
};

}  // namespace urwald::detail
