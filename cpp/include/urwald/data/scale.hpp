#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

namespace urwald::detail {

/// The value of each rank of one feature.
class Scale {
 public:
  Scale() = default;

  /// `size` consecutive whole numbers. Not all of them need occur.
  Scale(double first, std::size_t size) : first_(first), size_(size) {}

  /// Ascending values.
  explicit Scale(std::vector<float> values) : size_(values.size()), floats_(std::move(values)) {}
  explicit Scale(std::vector<double> values) : size_(values.size()), doubles_(std::move(values)) {}

  std::size_t size() const { return size_; }

  double operator[](std::int32_t rank) const {
    if (!floats_.empty()) return floats_[rank];
    return doubles_.empty() ? first_ + rank : doubles_[rank];
  }

  /// The greatest rank from `low` to `high` whose value is at most `value`, which `low`'s is.
  std::int32_t rank_at_most(double value, std::int32_t low, std::int32_t high) const {
    if (!floats_.empty()) return search(floats_.data(), value, low, high);
    if (!doubles_.empty()) return search(doubles_.data(), value, low, high);
    return static_cast<std::int32_t>(std::floor(value) - first_);
  }

  /// A threshold t with a <= t < b for the values of two ranks: half-way where that exists.
  double between(std::int32_t below, std::int32_t above) const {
    constexpr double kLargest = std::numeric_limits<double>::max();
    const double a = (*this)[below];
    const double b = (*this)[above];
    const double middle = a / 2 + b / 2;
    const double finite = std::isnan(middle) ? 0 : std::clamp(middle, -kLargest, kLargest);
    return a <= finite && finite < b ? finite : a;
  }

 private:
  template <class T>
  static std::int32_t search(const T* values, double value, std::int32_t low, std::int32_t high) {
    for (std::int32_t count = high - low + 1; count > 1; count -= count / 2) {
      low += values[low + count / 2] <= value ? count / 2 : 0;  // No branch to mispredict.
    }
    return low;
  }

  double first_ = 0;
  std::size_t size_ = 0;
  std::vector<float> floats_;
  std::vector<double> doubles_;
};

}  // namespace urwald::detail
