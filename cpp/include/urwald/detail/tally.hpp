#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/detail/span.hpp"

namespace urwald::detail {

struct Entry {
  std::uint32_t slot;
  double amount;
};

/// Adds up positive amounts by slot, and lists the slots that got any in ascending order with no
/// sort: a bit marks each slot in use, and a second level of bits marks each word in use.
class Tally {
 public:
  explicit Tally(std::size_t slots)
      : amounts_(slots),
        marks_(slots / 64 + 1),
        marked_words_(slots / 4096 + 1),
        list_(slots + 1) {}

  /// Calls `fill(add)`, which calls `add(slot, amount)` about `adds` times. The result is valid
  /// until the next call.
  template <class Fill>
  Span<Entry> collect(std::size_t adds, const Fill& fill) {
    double* amounts = amounts_.data();
    if (adds * 2 > amounts_.size()) {  // Looking at every slot is cheaper than marking.
      fill([amounts](std::uint32_t slot, double amount) { amounts[slot] += amount; });
      return list_all();
    }
    fill([amounts, marks = marks_.data(), words = marked_words_.data()](std::uint32_t slot,
                                                                        double amount) {
      amounts[slot] += amount;
      marks[slot / 64] |= std::uint64_t{1} << (slot % 64);
      words[slot / 4096] |= std::uint64_t{1} << (slot / 64 % 64);
    });
    return list_marked();
  }

 private:
  template <class Visit>
  static void take_bits(std::vector<std::uint64_t>& words, std::size_t word, const Visit& visit) {
    for (std::uint64_t bits = words[word]; bits != 0; bits &= bits - 1) {
      visit(word * 64 + static_cast<std::size_t>(__builtin_ctzll(bits)));
    }
    words[word] = 0;
  }

  Entry* take(std::size_t slot, Entry* end) {
    const double amount = amounts_[slot];
    *end = {static_cast<std::uint32_t>(slot), amount};
    amounts_[slot] = 0;
    return end + (amount > 0 ? 1 : 0);
  }

  Span<Entry> list_all() {
    Entry* end = list_.data();
    for (std::size_t slot = 0; slot < amounts_.size(); ++slot) end = take(slot, end);
    return {list_.data(), static_cast<std::size_t>(end - list_.data())};
  }

  Span<Entry> list_marked() {
    Entry* end = list_.data();
    for (std::size_t page = 0; page < marked_words_.size(); ++page) {
      take_bits(marked_words_, page, [&](std::size_t word) {
        take_bits(marks_, word, [&](std::size_t slot) { end = take(slot, end); });
      });
    }
    return {list_.data(), static_cast<std::size_t>(end - list_.data())};
  }

  std::vector<double> amounts_;
  std::vector<std::uint64_t> marks_;
  std::vector<std::uint64_t> marked_words_;
  std::vector<Entry> list_;
};

}  // namespace urwald::detail
