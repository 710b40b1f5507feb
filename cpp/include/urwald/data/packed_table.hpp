#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "urwald/data/cell_reader.hpp"
#include "urwald/data/ranked_columns.hpp"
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

}  // namespace urwald::detail

#define URWALD_KERNELS "urwald/data/packed_table.simd.hpp"
#include "urwald/detail/each_isa.hpp"

namespace urwald::detail {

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
    const RankedColumns ranks(cells, scales_, execution);
    for (std::size_t j = 0; j < fields_.size(); ++j) fields_[j].bias = ranks.has_missing(j);
    lay_out(cells.features(), 32);
    if (row_words_ <= std::min<std::size_t>(3 * features_read, 48)) {
      carried_words_ = row_words_;
    } else {
      lay_out(cells.features(), 8);
    }
    pack(ranks, cells.all(), execution);
  }

  const Field& field(std::size_t feature) const { return fields_[feature]; }
  const std::vector<Scale>& scales() const { return scales_; }
  std::size_t row_words() const { return row_words_; }
  std::size_t carried_words() const { return carried_words_; }  ///< The first of a row.
  const char* row(std::size_t position) const { return bytes_.data() + 4 * row_words_ * position; }

  /// Ends the use of row(), for a caller that has copied all the words.
  void release_rows() { bytes_ = {}; }

 private:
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

  /// Packs blocks of rows word by word first, where each feature is a loop over vectors.
  void pack(const RankedColumns& ranks, const Tile& all, const Execution& execution) {
    struct Scratch {
      RankedColumns::Scratch reading;
      Buffer<std::uint32_t> words;
    };
    char* const table = bytes_.reserve(4 * row_words_ * rows_);
    std::vector<Scratch> by_thread(thread_count(execution));
    const std::size_t block = rows_ > kRankBlock * by_thread.size() ? kRankBlock : kRankChunk;
    const std::size_t stride = block + kCacheLine / 4;
    const auto add_field = URWALD_DISPATCH(add_field);
    for_tiles(all, {block, fields_.size()}, execution, [&](const Tile& tile, const Worker& worker) {
      Scratch& own = by_thread[worker.index()];
      std::uint32_t* const words = own.words.reserve((row_words_ + 1) * stride);
      std::fill_n(words, (row_words_ + 1) * stride, 0);
      ranks.read(tile, own.reading, [&](std::size_t j, Span<const std::int32_t> of_rows) {
        add_field(of_rows, fields_[j], words, stride);
      });
      copy_to_rows(words, stride, tile.rows.count, table + 4 * row_words_ * tile.rows.first);
    });
  }

  void copy_to_rows(const std::uint32_t* words, std::size_t stride, std::size_t count,
                    char* rows) const {
    constexpr std::size_t kWordsAtOnce = 128;
    const std::size_t row_words = row_words_;
    for (std::size_t first = 0; first < row_words; first += kWordsAtOnce) {
      for (std::size_t i = 0; i < count; ++i) {
        for (std::size_t w = first; w < std::min(row_words, first + kWordsAtOnce); ++w) {
          std::memcpy(rows + 4 * (i * row_words + w), words + w * stride + i, 4);
        }
      }
    }
  }

  std::size_t rows_;
  std::vector<Field> fields_;
  std::vector<Scale> scales_;
  std::size_t row_words_ = 0;
  std::size_t carried_words_ = 0;
  Buffer<char> bytes_;
};

}  // namespace urwald::detail
