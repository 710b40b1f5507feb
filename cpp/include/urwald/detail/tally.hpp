#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "urwald/detail/span.hpp"

namespace urwald::detail {

struct Entry {
  std::uint32_t slot;
  double amount;
};

/// Adds up amounts, none negative, by slot, in time that follows the adds rather than the slots.
class Tally {
 public:
  enum class Order : std::uint8_t { any, ascending };

  explicit Tally(std::size_t slots)
      : amounts_(slots), marks_(slots / 64 + 1), marked_words_(slots / 4096 + 1) {}

  /// Calls `fill(add)`, which calls `add(slot, amount)` at most `adds` times, and lists the slots
  /// whose sum is positive. The result is valid until the next call.
  template <class Fill>
  Span<Entry> collect(std::size_t adds, Order order, const Fill& fill) {
    list_.resize(std::max(list_.size(), std::min(adds, amounts_.size()) + 1));
    double* amounts = amounts_.data();
    Entry* end = list_.data();
    if (adds * 2 > amounts_.size()) {  // Looking at every slot is cheaper than noting the new ones.
      fill([amounts](std::uint32_t slot, double amount) { amounts[slot] += amount; });
      for (std::size_t slot = 0; slot < amounts_.size(); ++slot) end = take(slot, end);
      return upto(end);
    }
    fill([amounts, &end](std::uint32_t slot, double amount) {
      end->slot = slot;
      end += amounts[slot] > 0 ? 0 : 1;
      amounts[slot] += amount;
    });
    const Span<Entry> used = upto(end);
    if (order == Order::ascending) return take_ascending(used);
    end = list_.data();
    for (const Entry& entry : used) end = take(entry.slot, end);
    return upto(end);
  }

 private:
  Span<Entry> upto(const Entry* end) {
    return {list_.data(), static_cast<std::size_t>(end - list_.data())};
  }

  Entry* take(std::size_t slot, Entry* end) {
    const double amount = amounts_[slot];
    *end = {static_cast<std::uint32_t>(slot), amount};
    amounts_[slot] = 0;
    return end + (amount > 0 ? 1 : 0);
  }

  template <class Visit>
  static void take_bits(std::vector<std::uint64_t>& words, std::size_t word, const Visit& visit) {
    for (std::uint64_t bits = words[word]; bits != 0; bits &= bits - 1) {
      visit(word * 64 + static_cast<std::size_t>(__builtin_ctzll(bits)));
    }
    words[word] = 0;
  }

  /// Needs no sort: a bit marks each slot in use, and a second level of bits each word in use.
  Span<Entry> take_ascending(Span<Entry> used) {
    for (const Entry& entry : used) {
      marks_[entry.slot / 64] |= std::uint64_t{1} << (entry.slot % 64);
      marked_words_[entry.slot / 4096] |= std::uint64_t{1} << (entry.slot / 64 % 64);
    }
    Entry* end = list_.data();
    for (std::size_t page = 0; page < marked_words_.size(); ++page) {
      take_bits(marked_words_, page, [&](std::size_t word) {
        take_bits(marks_, word, [&](std::size_t slot) { end = take(slot, end); });
      });
    }
    return upto(end);
  }

  std::vector<double> amounts_;
  std::vector<std::uint64_t> marks_;
  std::vector<std::uint64_t> marked_words_;
  std::vector<Entry> list_;
};

}  // namespace urwald::detail
