#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <utility>
#include <vector>

#include "urwald/detail/span.hpp"
#include "urwald/model/tree_draft.hpp"

namespace urwald::detail {

/// The values of one tree's leaves, each found by a 32-bit answer that the leaf's node keeps. The
/// answer of a leaf that holds one class is that class, and takes no room here.
class LeafAnswers {
 public:
  /// In an answer: the rest is a place in the arrays. In `classes_`: the leaf has more classes.
  static constexpr std::uint32_t kMixed = 0x80000000;

  LeafAnswers() = default;

  /// Of regression leaves: the answer of leaf i is i * width.
  LeafAnswers(std::vector<double> values, std::uint32_t width)
      : width_(width), values_(std::move(values)) {}

  /// Of the classification leaves that are not pure, one after another and marked with kMixed.
  LeafAnswers(std::vector<double> values, std::vector<std::uint32_t> classes)
      : classifies_(true), values_(std::move(values)), classes_(std::move(classes)) {}

  /// Makes exactly enough room for the leaves of `draft`.
  explicit LeafAnswers(const TreeDraft& draft)
      : classifies_(!draft.classes.empty()), width_(draft.nodes.back().value_count) {
    std::size_t total = 0;
    for (const TreeDraft::Node& node : draft.nodes) {
      total += static_cast<std::size_t>(node.left == 0) * node.value_count *
               static_cast<std::size_t>(!classifies_ || node.value_count > 1);
    }
    if (total >= kMixed - 1) throw std::invalid_argument("a tree holds too many leaf values");
    values_.reserve(total);
    if (classifies_) classes_.reserve(total);
  }

  /// Stores a leaf of the draft and returns its answer.
  std::uint32_t add(const TreeDraft& draft, const TreeDraft::Node& leaf) {
    const std::size_t first = leaf.first_value;
    const std::size_t end = first + leaf.value_count;
    if (classifies_ ? end == first : leaf.value_count != width_) {
      throw std::invalid_argument("a leaf has the wrong number of values");
    }
    if (classifies_ && end == first + 1 && draft.values[first] == 1) return draft.classes[first];
    const auto place = static_cast<std::uint32_t>(values_.size());
    for (std::size_t i = first; i < end; ++i) {
      values_.push_back(draft.values[i]);
      if (classifies_) classes_.push_back(draft.classes[i] | (i + 1 < end ? kMixed : 0));
    }
    return classifies_ ? kMixed | place : place;
  }

  bool classifies() const { return classifies_; }

  /// In regression an answer is the place of the leaf's first value here.
  Span<const double> values() const { return values_; }

  /// Calls `visit(index, value)`: see Tree::for_each_value.
  template <class Visit>
  void for_each(std::uint32_t answer, const Visit& visit) const {
    if (!classifies_) {
      for (std::uint32_t i = 0; i < width_; ++i) visit(i, values_[answer + i]);
    } else if (answer < kMixed) {
      visit(answer, 1.0);
    } else {
      std::size_t i = answer - kMixed;
      do {
        visit(classes_[i] & ~kMixed, values_[i]);
      } while (classes_[i++] >= kMixed);
    }
  }

 private:
  bool classifies_ = false;
  std::uint32_t width_ = 0;
  std::vector<double> values_;
  std::vector<std::uint32_t> classes_;
};

}  // namespace urwald::detail
