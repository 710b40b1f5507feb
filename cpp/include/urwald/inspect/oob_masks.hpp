#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "urwald/detail/parallel.hpp"
#include "urwald/detail/require.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/train/bagging.hpp"

namespace urwald::detail {

inline void require_rows_out(const Bagger& bagger) {
  require(bagger.leaves_rows_out(),
          "Out of bag estimation only available if bootstrap=True, or if max_samples is below the "
          "number of rows: every tree has seen every row");
}

/// Which training rows each tree never drew, as one bit for each tree and row.
class OobMasks {
 public:
  OobMasks(const Forest& forest, const Execution& execution) : bits_(forest.trees.size()) {
    const Bagger bagger(forest.sampling);
    require_rows_out(bagger);
    std::vector<Bag> bags(thread_count(execution));
    parallel_for(bits_.size(), execution, [&](std::size_t tree, const Worker& worker) {
      Bag& bag = bags[worker.index()];
      bagger.draw(forest.trees[tree]->seed(), bag);
      bits_[tree].resize((bag.draws.size() + 63) / 64);
      bag.draws.resize(bits_[tree].size() * 64, 1);
      for (std::size_t i = 0; i < bits_[tree].size(); ++i)
        bits_[tree][i] = zeros(&bag.draws[i * 64]);
    });
  }

  /// Refills `out` with the tree's out-of-bag rows among `count` from `first`, counted from there.
  void rows(std::size_t tree, std::size_t first, std::size_t count,
            std::vector<std::uint32_t>& out) const {
    out.resize(count);
    std::uint32_t* next = out.data();
    for_each_word(tree, first, count, [&](std::size_t offset, std::uint64_t word) {
      for (; word != 0; word &= word - 1) *next++ = offset + __builtin_ctzll(word);
    });
    out.resize(next - out.data());
  }

  /// How many of the rows before `end` are out of the tree's bag.
  std::size_t count_before(std::size_t tree, std::size_t end) const {
    std::size_t count = 0;
    for_each_word(tree, 0, end,
                  [&](std::size_t, std::uint64_t word) { count += __builtin_popcountll(word); });
    return count;
  }

 private:
  /// A bit for each of 64 numbers that is 0. The first loop vectorises; the product then collects
  /// the low bits of eight bytes in its top byte.
  static std::uint64_t zeros(const std::uint32_t* draws) {
    std::array<std::uint8_t, 64> flags;
    for (std::size_t i = 0; i < flags.size(); ++i) flags[i] = draws[i] == 0 ? 1 : 0;
    std::uint64_t bits = 0;
    for (std::size_t i = 0; i < flags.size(); i += 8) {
      std::uint64_t eight = 0;
      std::memcpy(&eight, &flags[i], sizeof eight);
      if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) eight = __builtin_bswap64(eight);
      bits |= (eight * 0x0102040810204080U) >> 56 << i;
    }
    return bits;
  }

  template <class Visit>
  void for_each_word(std::size_t tree, std::size_t first, std::size_t count,
                     const Visit& visit) const {
    for (std::size_t offset = 0; offset < count;) {
      const std::size_t row = first + offset;
      const std::size_t taken = std::min(64 - row % 64, count - offset);
      visit(offset, (bits_[tree][row / 64] >> (row % 64)) & (~std::uint64_t{0} >> (64 - taken)));
      offset += taken;
    }
  }

  std::vector<std::vector<std::uint64_t>> bits_;
};

}  // namespace urwald::detail
