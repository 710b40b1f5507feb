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
  /// `fused` says whether the search reads targets from the frames, or from the dataset. `unit` is
  /// what a target of 1 in a frame stands for.
  TrainingSet(const Dataset& data, const Bagger& bagger, bool fused, double unit,
              std::size_t features_read, const Execution& execution)
      : data_(data), rows_(training_order(data, bagger)), features_read_(features_read) {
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
    layout_.words = layout_.add(packed_ ? packed_->carried_words() : 0);
    fixed_planes_ = layout_.planes;
    lay_out_rows(unit, execution);
    if (bagger.whole_weights()) {
      layout_.draws = layout_.add(1);
    } else {
      layout_.weights = layout_.add(2);
    }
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
    const Extent all{0, rows_.size()};
    const std::size_t stride = all_.stride;
    std::uint32_t* const draws = scratch.reserve(bag.weights.empty() ? stride : 3 * stride);
    std::size_t count = 0;
    std::uint32_t drawn = 0;
    for (std::size_t i = 0; i < all.count; ++i) {
      drawn += draws[i] = bag.draws[rows_[i]];
      count += static_cast<std::size_t>(draws[i] > 0);
    }
    fill(draws + stride, bag.weights.empty() ? Extent{} : all,
         [&](std::size_t i) { return bag.weights[rows_[i]]; });

    root.allocate(count, layout_);
    const auto keep_drawn = URWALD_DISPATCH(keep_drawn);
    const std::uint32_t* const of_bag = bag.weights.empty() ? draws : draws + stride;
    for (std::size_t p = 0; p < layout_.planes; ++p) {
      const auto* plane = p < fixed_planes_ ? all_.plane(p) : of_bag + (p - fixed_planes_) * stride;
      keep_drawn({draws, all.count}, plane, root.plane(p));
    }
    if (packed_) renumber(root);
    if (bag.weights.empty()) return drawn;
    return std::accumulate(bag.weights.begin(), bag.weights.end(), 0.0);
  }

 private:
  /// Writes `of(position)` to a plane, or to two if it is a double.
  template <class Of>
  void fill(std::uint32_t* plane, Extent positions, const Of& of) const {
    for (std::size_t i = positions.first, stride = all_.stride; i < positions.end(); ++i) {
      const auto value = of(i);
      std::uint32_t halves[sizeof value / 4];
      std::memcpy(halves, &value, sizeof value);
      for (std::size_t h = 0; h < std::size(halves); ++h) plane[h * stride + i] = halves[h];
    }
  }

  /// Fills in the planes that are the same for every tree.
  void lay_out_rows(double unit, const Execution& execution) {
    constexpr std::size_t kBlock = 2048;
    const std::size_t outputs = data_.schema.outputs.size();
    const double scale = 1 / unit;
    all_.allocate(rows(), layout_);
    const Extent all{0, rows()};
    parallel_for(all.parts(kBlock), execution, [&](std::size_t block, const Worker&) {
      const auto write = [&](std::size_t plane, const auto& of) {
        if (plane != PlaneLayout::kAbsent) fill(all_.plane(plane), all.part(block, kBlock), of);
      };
      write(layout_.positions, [](std::size_t i) { return static_cast<std::uint32_t>(i); });
      write(layout_.ids, [&](std::size_t i) { return rows_[i]; });
      write(layout_.labels, [&](std::size_t i) { return data_.labels[rows_[i] * outputs]; });
      write(layout_.values, [&](std::size_t i) { return data_.values[rows_[i]] * scale; });
      for (std::size_t w = 0; layout_.words + w < fixed_planes_; ++w) {
        write(layout_.words + w, [&](std::size_t i) { return load_word(packed_->row(i) + 4 * w); });
      }
    });
    if (layout_.positions == PlaneLayout::kAbsent) packed_->release_rows();
  }

  /// Replaces each categorical feature's levels by their positions in the tree's order. Narrow
  /// fields that are side by side share one table of changes, and one pass.
  void renumber(const Frame& root) const {
    const std::vector<LevelOrder>& orders = root.tree->orders;
    const std::size_t most_codes = std::min<std::size_t>(root.count / 8, 2048);
    for (auto order = orders.begin(); order != orders.end();) {
      const Field first = packed_->field(order->feature);
      std::vector<std::uint32_t> changes{0};
      for (bool joins = true; joins;) {
        add_changes(*order++, changes);
        if (order == orders.end()) break;
        const Field next = packed_->field(order->feature);
        joins = next.byte == first.byte && changes.size() * (next.mask + 1) <= most_codes;
      }
      const auto mask = static_cast<std::uint32_t>(changes.size() - 1);
      for (std::uint32_t& word : Span(root.plane(layout_.words + first.byte / 4), root.count)) {
        word ^= changes[word >> first.shift & mask];
      }
    }
  }

  /// Extends a table of the bits to flip, by the code in some fields, to the field above those.
  void add_changes(const LevelOrder& order, std::vector<std::uint32_t>& changes) const {
    const Field field = packed_->field(order.feature);
    const std::size_t below = changes.size();
    changes.resize(below * (field.mask + 1));
    for (auto code = static_cast<std::uint32_t>(order.positions.size() + field.bias); code-- > 0;) {
      const std::uint32_t to =
          code < field.bias ? code : order.positions[code - field.bias] + field.bias;
      for (std::size_t i = 0; i < below; ++i) {
        changes[code * below + i] = changes[i] ^ (code ^ to) << field.shift;
      }
    }
  }

  const Dataset& data_;
  std::vector<std::uint32_t> rows_;  ///< The dataset's row at each position.
  std::size_t features_read_;
  std::unique_ptr<PackedTable> packed_;  ///< One of these two holds the ranks.
  std::unique_ptr<const SparseTable> sparse_;
  PlaneLayout layout_;
  Frame all_;  ///< Every row, in the first `fixed_planes_`; the planes after those are a bag's.
  std::size_t fixed_planes_ = 0;
};

}  // namespace urwald::detail
