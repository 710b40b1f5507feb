#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <numeric>
#include <vector>

#include "urwald/data/cell_reader.hpp"
#include "urwald/data/dataset.hpp"
#include "urwald/data/packed_table.hpp"
#include "urwald/train/bagging.hpp"
#include "urwald/train/frame.hpp"
#include "urwald/train/grower.hpp"
#include "urwald/train/sparse_source.hpp"

namespace urwald::detail {

/// The rows that have any weight, by ascending class of the first output.
inline std::vector<std::uint32_t> training_order(const Dataset& data, const Bagger& bagger) {
  const std::size_t outputs = data.schema.outputs.size();
  const auto label = [&](std::size_t row) {
    return data.schema.task == Task::classification ? data.labels[row * outputs] : 0;
  };
  std::vector<std::size_t> starts(data.schema.outputs[0].classes.size() + 2);
  for (std::size_t row = 0; row < data.table.rows(); ++row) {
    if (bagger.takes_part(row)) ++starts[label(row) + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<std::uint32_t> rows(starts.back());
  for (std::uint32_t row = 0; row < data.table.rows(); ++row) {
    if (bagger.takes_part(row)) rows[starts[label(row)]++] = row;
  }
  return rows;
}

/// The dataset as trees read it, ranked once for all of them.
class TrainingSet {
 public:
  /// `fused` says whether the search reads targets from the frames, or from the dataset.
  TrainingSet(const Dataset& data, const Bagger& bagger, bool fused, double unit,
              std::size_t features_read, const Execution& execution)
      : data_(data), rows_(training_order(data, bagger)), features_read_(features_read), unit_(unit) {
    if (const CellReader cells(data, rows_); SparseTable::suits(cells, execution)) {
      sparse_ = std::make_unique<SparseTable>(cells, execution);
    } else {
      packed_ = std::make_unique<PackedTable>(cells, features_read, execution);
    }
    if (sparse_ || packed_->carried_words() < packed_->row_words())
      layout_.positions = layout_.add(1);
    if (!fused) layout_.ids = layout_.add(1);
    if (data.schema.task == Task::classification) {
      layout_.labels = layout_.add(1);
    } else if (fused) {
      layout_.values = layout_.add(2);
    }
    if (bagger.whole_weights()) {
      layout_.draws = layout_.add(1);
    } else {
      layout_.weights = layout_.add(2);
    }
    layout_.words = layout_.add(packed_ ? packed_->carried_words() : 0);
  }

  std::size_t rows() const { return rows_.size(); }
  const std::vector<Scale>& scales() const {
    return packed_ ? packed_->scales() : sparse_->scales();
  }

  std::unique_ptr<Grower> make_grower(std::unique_ptr<Search> search) const {
    std::unique_ptr<FeatureSource> source =
        packed_ ? URWALD_DISPATCH(make_packed_source)(*packed_, layout_)
                : std::make_unique<SparseSource>(*sparse_, layout_, features_read_,
                                                 search->reads_entries());
    return URWALD_DISPATCH(make_grower)(std::move(search), std::move(source), layout_, scales());
  }

  /// Fills `root` with the rows of a bag, and returns their weight. `scratch` is the thread's own.
  double plant(const Bag& bag, Frame& root, Buffer<std::uint32_t>& scratch) const {
    std::uint32_t* const positions = scratch.reserve(rows_.size());
    std::size_t count = 0;
    for (std::uint32_t position = 0; position < rows_.size(); ++position) {
      positions[count] = position;
      count += static_cast<std::size_t>(bag.draws[rows_[position]] > 0);
    }
    root.allocate(count, layout_);
    if (layout_.positions != PlaneLayout::kAbsent) {
      std::copy_n(positions, count, root.plane(layout_.positions));
    }
    if (packed_) {
      carry_words(positions, root);
      for (const LevelOrder& order : root.tree->orders) renumber(order, root);
    }

    std::uint32_t* const ids = positions;
    for (std::size_t i = 0; i < count; ++i) ids[i] = rows_[positions[i]];
    fill(root, layout_.ids, ids, [](std::uint32_t id) { return id; });
    fill(root, layout_.labels, ids,
         [labels = data_.labels, outputs = data_.schema.outputs.size()](std::uint32_t id) {
           return labels[id * outputs];
         });
    fill(root, layout_.values, ids,
         [&, scale = 1 / unit_](auto id) { return data_.values[id] * scale; });
    fill(root, layout_.draws, ids, [&](std::uint32_t id) { return bag.draws[id]; });
    fill(root, layout_.weights, ids, [&](std::uint32_t id) { return bag.weights[id]; });
    if (!bag.weights.empty()) return std::accumulate(bag.weights.begin(), bag.weights.end(), 0.0);
    return std::accumulate(root.plane(layout_.draws), root.plane(layout_.draws) + count, 0U);
  }

 private:
  /// Writes `of(id)` for each row to a plane, or to two if it is a double.
  template <class Of>
  static void fill(const Frame& root, std::size_t plane, const std::uint32_t* ids, const Of& of) {
    if (plane == PlaneLayout::kAbsent) return;
    std::uint32_t* const to = root.plane(plane);
    for (std::size_t i = 0, count = root.count, stride = root.stride; i < count; ++i) {
      const auto value = of(ids[i]);
      std::uint32_t halves[sizeof value / 4];
      std::memcpy(halves, &value, sizeof value);
      for (std::size_t h = 0; h < std::size(halves); ++h) to[h * stride + i] = halves[h];
    }
  }

  void carry_words(const std::uint32_t* positions, const Frame& root) const {
    constexpr std::size_t kRowsAtOnce = 256;
    for (std::size_t first = 0; first < root.count; first += kRowsAtOnce) {
      const std::size_t end = std::min(root.count, first + kRowsAtOnce);
      for (std::size_t w = 0; w < packed_->carried_words(); ++w) {
        std::uint32_t* const words = root.plane(layout_.words + w);
        for (std::size_t i = first; i < end; ++i)
          words[i] = load_word(packed_->row(positions[i]) + 4 * w);
      }
    }
  }

  /// Replaces a categorical feature's levels by their positions in the tree's order.
  void renumber(const LevelOrder& order, const Frame& root) const {
    const Field field = packed_->field(order.feature);
    std::vector<std::uint32_t> changes(field.bias + order.positions.size());
    for (std::uint32_t code = field.bias; code < changes.size(); ++code) {
      changes[code] = (code ^ (order.positions[code - field.bias] + field.bias)) << field.shift;
    }
    for (std::uint32_t& word : Span(root.plane(layout_.words + field.byte / 4), root.count)) {
      word ^= changes[word >> field.shift & field.mask];
    }
  }

  const Dataset& data_;
  std::vector<std::uint32_t> rows_;  ///< The dataset's row at each position.
  std::size_t features_read_;
  std::unique_ptr<const PackedTable> packed_;  ///< One of these two holds the ranks.
  std::unique_ptr<const SparseTable> sparse_;
  PlaneLayout layout_;
  double unit_;  ///< What a target of 1 in a frame stands for.
};

}  // namespace urwald::detail
