#pragma once

// Reads what tree_writer.hpp writes, column by column and straight into the packed form.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "urwald/detail/parallel.hpp"
#include "urwald/io/columns.hpp"
#include "urwald/io/consistency.hpp"
#include "urwald/io/tree_shape.hpp"
#include "urwald/model/forest.hpp"
#include "urwald/model/packed_tree.hpp"

namespace urwald::detail::io {

/// Reads the trees of one forest, reusing its memory. Each thread has its own.
class alignas(64) TreeReader {
 public:
  explicit TreeReader(const Forest& forest) : schema_(forest.schema), width_(forest.width) {}

  PackedTree read(std::string_view payload, const Worker& worker) {
    in_ = BitReader(payload);
    PackedTree tree;
    tree.seed = in_.word();
    read_level_orders(tree.level_orders);
    read_importances(tree.importances);
    shape_.read(in_);
    worker.poll();
    const std::size_t size = shape_.splits.size() + shape_.leaves.size();
    NodePacker packer(tree, size, read_splits());
    worker.poll();
    tree.rows = read_rows();
    read_weights();
    tree.answers =
        schema_.task == Task::classification ? read_posteriors(packer) : read_values(packer);
    worker.poll();
    pack_splits(tree.level_orders, packer);
    packer.finish();
    return tree;
  }

 private:
  std::size_t room_for(std::uint64_t count) const {
    expect(count < kMostItems, "a tree is too large");
    return in_.room_for(count);
  }

  template <class Item>
  void read_features_of(std::vector<Item>& items) {
    items.resize(room_for(in_.whole()));
    read_numbers(in_, items.size(), kAnyNumber,
                 [&](std::size_t i, std::uint32_t feature) { items[i].feature = feature; });
    expect_ascending_features(items, schema_);
  }

  void read_level_orders(std::vector<LevelOrder>& orders) {
    read_features_of(orders);
    for (LevelOrder& order : orders) {
      const std::size_t levels = ordered_levels(order, schema_);
      order.positions.resize(levels);
      read_numbers(in_, levels, levels + 1, [&](std::size_t i, std::uint32_t code) {
        order.positions[i] = static_cast<std::int32_t>(code) + LevelOrder::kUnseen;
      });
    }
  }

  void read_importances(std::vector<FeatureShare>& shares) {
    read_features_of(shares);
    read_numbers(in_, shares.size(), kAnyNumber,
                 [&](std::size_t i, std::uint32_t raw) { shares[i].share = bit_cast<float>(raw); });
  }

  /// Returns the last feature that they use.
  std::uint32_t read_splits() {
    codes_.resize(shape_.splits.size());
    std::uint32_t highest = 0;
    read_numbers(in_, codes_.size(), 2 * schema_.features.size(),
                 [&](std::size_t i, std::uint32_t code) {
                   codes_[i] = code;
                   highest = std::max(highest, code);
                 });
    thresholds_.resize(codes_.size());
    read_reals(in_, thresholds_);
    return highest >> 1;
  }

  void pack_splits(const std::vector<LevelOrder>& orders, NodePacker& packer) const {
    for (std::size_t i = codes_.size(); i-- > 0;) {
      TreeDraft::Node node{thresholds_[i], 0, shape_.lefts[i], codes_[i] >> 1};
      node.missing_left = (codes_[i] & 1) != 0;
      expect(!std::isnan(node.threshold), "a threshold is not a number");
      packer.split(shape_.splits[i], node, expect_splittable(node.feature, orders, schema_));
    }
  }

  LeafRows read_rows() {
    LeafRows rows(in_.bytes());
    expect(rows.bytes().empty() || rows.size() == shape_.leaves.size(),
           "the counts of rows do not fit the leaves");
    return rows;
  }

  void read_weights() {
    weights_.resize(shape_.leaves.size());
    read_reals(in_, weights_);
  }

  void pack_leaf(std::size_t i, std::size_t answer, NodePacker& packer) const {
    expect(is_weight(weights_[i]), "a leaf's weight is out of range");
    packer.leaf(shape_.leaves[i], weights_[i], static_cast<std::uint32_t>(answer));
  }

  LeafAnswers read_values(NodePacker& packer) {
    std::vector<double> values(room_for(weights_.size() * width_));
    read_reals(in_, values);
    for (std::size_t i = 0; i < weights_.size(); ++i) pack_leaf(i, i * width_, packer);
    return {std::move(values), static_cast<std::uint32_t>(width_)};
  }

  LeafAnswers read_posteriors(NodePacker& packer) {
    std::size_t total = 0;
    mixed_.clear();
    read_numbers(in_, weights_.size(), 2 * width_, [&](std::size_t i, std::size_t code) {
      pack_leaf(i, code < width_ ? code : LeafAnswers::kMixed | total, packer);
      if (code < width_) return;
      total += code - width_ + 1;
      mixed_.push_back({total, weights_[i]});
    });
    std::vector<std::uint32_t> classes(room_for(total));
    read_numbers(in_, total, width_, [&](std::size_t i, std::uint32_t k) { classes[i] = k; });
    const bool counted = in_.flag();
    std::vector<double> values(total);
    read_reals(in_, values);

    std::size_t i = 0;
    for (const MixedLeaf& leaf : mixed_) {
      for (; i < leaf.end; ++i) {
        if (counted) values[i] /= leaf.weight;
        if (i + 1 == leaf.end) continue;
        expect(classes[i] < classes[i + 1], "a class is out of order");
        classes[i] |= LeafAnswers::kMixed;
      }
    }
    return {std::move(values), std::move(classes)};
  }

  struct MixedLeaf {
    std::size_t end;  ///< Of its posteriors.
    double weight;
  };

  const Schema& schema_;
  std::size_t width_;
  BitReader in_{""};
  TreeShape shape_;
  std::vector<std::uint32_t> codes_;  ///< By split: twice its feature, plus 1 if gaps go left.
  std::vector<double> thresholds_;
  std::vector<double> weights_;
  std::vector<MixedLeaf> mixed_;
};

}  // namespace urwald::detail::io
