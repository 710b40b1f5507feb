#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "urwald/data/dataset.hpp"
#include "urwald/detail/random.hpp"
#include "urwald/train/bagging.hpp"

namespace urwald::detail {

template <class Items>
void shuffle_all(Items& items, Random& random) {
  for (auto left = static_cast<std::uint32_t>(items.size()); left > 1; --left) {
    std::swap(items[left - 1], items[random.below(left)]);
  }
}

/// The rows of a bag, and their targets as vectors: regression values, or indicators of classes,
/// or what is left of either when the mean of the row's cell is taken away.
class BagTargets {
 public:
  /// Each of `levels` levels will have a sum for each component.
  BagTargets(const Dataset& data, const Bag& bag, std::size_t levels, Random& random)
      : data_(data), outputs_(data.schema.outputs.size()), rows_(bag.draws.size()) {
    std::size_t count = 0;
    for (std::uint32_t row = 0; row < rows_.size(); ++row) {
      rows_[count] = row;
      count += bag.draws[row] != 0 ? 1 : 0;
    }
    rows_.resize(count);
    if (classification()) {
      const std::size_t most = std::clamp<std::size_t>(kUsualSums / levels / outputs_, 32, 256);
      for (const Output& output : data.schema.outputs) {
        add_classes(output.classes.size(), most, random);
      }
      return;
    }
    // Values are shifted and scaled, so that their squares neither cancel nor overflow.
    width_ = outputs_;
    double largest = 0x1p-1000;
    for (const std::uint32_t row : rows_) {
      for (std::size_t k = 0; k < outputs_; ++k)
        largest = std::max(largest, std::abs(value(row, k)));
    }
    scale_ = std::ldexp(1.0, -std::ilogb(largest));
    for (std::size_t k = 0; k < outputs_; ++k) origin_.push_back(value(rows_[0], k));
  }

  bool classification() const { return data_.schema.task == Task::classification; }
  /// One output, of more than two classes.
  bool multiclass() const { return classification() && outputs_ == 1 && width_ > 2; }
  bool are_residuals() const { return !cells_.empty(); }
  bool indicators() const { return classification() && !are_residuals(); }
  std::size_t outputs() const { return outputs_; }
  const std::vector<std::uint32_t>& rows() const { return rows_; }
  std::size_t width() const { return width_; }

  /// Which component stands for a row's class in output k.
  std::size_t component(std::size_t row, std::size_t k) const {
    return components_[k][data_.labels[row * outputs_ + k]];
  }

  /// Calls `visit(component, value)` at most once for each component. The others are 0.
  template <class Visit>
  void for_each_term(std::size_t row, const Visit& visit) const {
    const double* mean = cells_.empty() ? nullptr : &cell_means_[cells_[row] * width_];
    for (std::size_t k = 0, next = 0; k < outputs_; ++k) {
      if (!classification()) {
        visit(k, value(row, k) - origin_[k] - (mean != nullptr ? mean[k] : 0));
      } else if (mean == nullptr) {
        visit(component(row, k), 1.0);
      } else {
        for (const std::size_t own = component(row, k); next < ends_[k]; ++next) {
          visit(next, static_cast<double>(next == own) - mean[next]);
        }
      }
    }
  }

  /// Calls `visit(row, component, value)` for the terms of all rows.
  template <class Visit>
  void for_each_term(const Visit& visit) const {
    if (indicators() &&
        outputs_ == 1) {  // The usual case, with nothing left to decide in the loop.
      const std::size_t* const components = components_[0].data();
      for (const std::uint32_t row : rows_) visit(row, components[data_.labels[row]], 1.0);
      return;
    }
    for (const std::uint32_t row : rows_) {
      for_each_term(row, [&](std::size_t k, double value) { visit(row, k, value); });
    }
  }

  /// These targets less the means of their cells. `cells` has a number from 0 on for each row of
  /// the dataset, and leaves none out in the bag.
  BagTargets residuals(const Bag& bag, std::vector<std::uint32_t> cells) const {
    std::vector<double> weights(*std::max_element(cells.begin(), cells.end()) + std::size_t{1});
    std::vector<double> means(weights.size() * width_);
    for (const std::uint32_t row : rows_) weights[cells[row]] += bag.weight(row);
    for_each_term([&](std::size_t row, std::size_t k, double y) {
      means[cells[row] * width_ + k] += bag.weight(row) * y;
    });
    for (std::size_t i = 0; i < means.size(); ++i) means[i] /= weights[i / width_];
    BagTargets result = *this;
    result.cells_ = std::move(cells);
    result.cell_means_ = std::move(means);
    return result;
  }

  /// Of residuals: a row's cell, and the means that were taken away, cell by cell.
  std::size_t cell(std::size_t row) const { return cells_[row]; }
  const std::vector<double>& cell_means() const { return cell_means_; }

 private:
  static constexpr std::size_t kUsualSums = std::size_t{1} << 18;

  double value(std::size_t row, std::size_t k) const {
    return data_.values[row * outputs_ + k] * scale_;
  }

  /// More classes than `most` are merged at random into that many, anew for each tree.
  void add_classes(std::size_t classes, std::size_t most, Random& random) {
    std::vector<std::size_t>& components = components_.emplace_back(classes);
    for (std::size_t label = 0; label < classes; ++label) {
      components[label] = width_ + label % most;
    }
    if (classes > most) shuffle_all(components, random);
    width_ += std::min(classes, most);
    ends_.push_back(width_);
  }

  const Dataset& data_;
  std::size_t outputs_;
  std::vector<std::uint32_t> rows_;
  std::size_t width_ = 0;
  std::vector<std::vector<std::size_t>> components_;  // By output and class.
  std::vector<std::size_t> ends_;                     // By output, one past its last component.
  std::vector<double> origin_;                        // By output.
  double scale_ = 1;
  std::vector<std::uint32_t> cells_;  // By row; empty unless these are residuals.
  std::vector<double> cell_means_;
};

}  // namespace urwald::detail
