#pragma once

// A tree is written as columns: its shape, then each field of its splits and of its leaves.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "urwald/detail/parallel.hpp"
#include "urwald/io/columns.hpp"
#include "urwald/io/consistency.hpp"
#include "urwald/io/tree_shape.hpp"
#include "urwald/model/forest.hpp"

namespace urwald::detail::io {

/// Writes the trees of one forest, reusing its memory. Each thread has its own.
class alignas(64) TreeWriter {
 public:
  explicit TreeWriter(const Forest& forest) : forest_(forest) {}

  std::string write(const Tree& tree, const Worker& worker) {
    out_ = BitWriter(4 * tree.size());
    out_.word(tree.seed());
    write_level_orders(tree.level_orders());
    write_importances(tree.importances());
    shape_.write(tree, out_);
    worker.poll();
    write_splits(tree);
    worker.poll();
    write_leaves(tree);
    return std::move(out_).finish();
  }

 private:
  template <class Item>
  void write_features_of(const std::vector<Item>& items) {
    expect_ascending_features(items, forest_.schema);
    out_.whole(items.size());
    write_numbers(out_, items.size(), [&](std::size_t i) { return items[i].feature; });
  }

  void write_level_orders(const std::vector<LevelOrder>& orders) {
    write_features_of(orders);
    for (const LevelOrder& order : orders) {
      const std::size_t levels = ordered_levels(order, forest_.schema);
      expect(order.positions.size() == levels, "an order does not fit the levels");
      write_numbers(out_, levels, [&](std::size_t i) {
        const std::uint64_t code = std::int64_t{order.positions[i]} - LevelOrder::kUnseen;
        expect(code <= levels, "an order does not fit the levels");
        return code;
      });
    }
  }

  void write_importances(const std::vector<FeatureShare>& shares) {
    write_features_of(shares);
    write_numbers(out_, shares.size(),
                  [&](std::size_t i) { return bit_cast<std::uint32_t>(shares[i].share); });
  }

  void write_splits(const Tree& tree) {
    const std::vector<NodeId>& splits = shape_.splits;
    write_numbers(out_, splits.size(), [&](std::size_t i) {
      const std::uint64_t feature = tree.feature(splits[i]);
      expect(feature < forest_.schema.features.size(), "a feature is out of range");
      expect_splittable(feature, tree.level_orders(), forest_.schema);
      return feature << 1 | static_cast<std::uint64_t>(tree.missing_left(splits[i]));
    });
    write_reals(out_, splits.size(), [&](std::size_t i) { return tree.threshold(splits[i]); });
  }

  void write_leaves(const Tree& tree) {
    const std::vector<NodeId>& leaves = shape_.leaves;
    out_.bytes(tree.leaf_rows().bytes());
    write_reals(out_, leaves.size(), [&](std::size_t i) {
      expect(is_weight(tree.weight(leaves[i])), "a leaf's weight is out of range");
      return tree.weight(leaves[i]);
    });
    values_.clear();
    if (forest_.schema.task == Task::classification) {
      write_classes(tree);
    } else {
      for (const NodeId leaf : leaves) {
        tree.for_each_value(leaf, [&](std::uint32_t, double value) { values_.push_back(value); });
      }
      expect(values_.size() == leaves.size() * forest_.width, "the leaves have the wrong width");
    }
    write_reals(out_, values_.size(), [&](std::size_t i) { return values_[i]; });
  }

  /// Leaves in `values_` the posteriors of the leaves that are not pure, or else their counts.
  void write_classes(const Tree& tree) {
    classes_.clear();
    counts_.clear();
    bool counted = true;
    write_numbers(out_, shape_.leaves.size(), [&](std::size_t i) -> std::size_t {
      const std::size_t first = values_.size();
      tree.for_each_value(shape_.leaves[i], [&](std::uint32_t k, double posterior) {
        expect(k < forest_.width && (values_.size() == first || k > classes_.back()),
               "a class is out of order or out of range");
        classes_.push_back(k);
        values_.push_back(posterior);
      });
      if (values_.size() == first + 1 && values_[first] == 1) {
        const std::uint32_t only = classes_.back();
        values_.pop_back();
        classes_.pop_back();
        return only;
      }
      const double weight = tree.weight(shape_.leaves[i]);
      for (std::size_t k = first; counted && k < values_.size(); ++k) {
        counts_.push_back(std::round(values_[k] * weight));
        counted = counts_.back() / weight == values_[k];
      }
      return forest_.width - 1 + values_.size() - first;
    });
    write_numbers(out_, classes_.size(), [&](std::size_t i) { return classes_[i]; });
    out_.flag(counted);
    if (counted) values_.swap(counts_);
  }

  const Forest& forest_;
  BitWriter out_;
  TreeShape shape_;
  std::vector<std::uint32_t> classes_;
  std::vector<double> values_;
  std::vector<double> counts_;
};

}  // namespace urwald::detail::io
