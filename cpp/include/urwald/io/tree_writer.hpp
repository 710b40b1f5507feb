#pragma once

// A tree is written as columns: its shape, then each field of its splits and of its leaves.
//
// After the root, nodes come in pairs of siblings. The shape tells for each pair which of the two
// are splits, and names their parent among the *open* splits, those whose children have not come
// yet. These are kept on a stack, and a tree that was grown depth-first only names the top two.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "urwald/detail/parallel.hpp"
#include "urwald/io/columns.hpp"
#include "urwald/io/consistency.hpp"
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
    write_shape(tree);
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

  /// Also lists the splits, in the order of their children, and the leaves.
  void write_shape(const Tree& tree) {
    const std::size_t pairs = tree.size() / 2;
    expect(tree.size() % 2 == 1, "a node has no sibling");
    splits_.resize(pairs);
    leaves_.resize(tree.size());
    open_.resize(tree.size());
    places_.resize(tree.size());
    std::size_t open = 0;
    std::size_t leaves = 0;
    // Puts the node on both lists and keeps it on one, since a branch would be a coin toss.
    const auto add = [&](NodeId node) {
      const auto is_split = static_cast<std::size_t>(!tree.is_leaf(node));
      places_[tree.left(node) * is_split] = static_cast<NodeId>(open);
      open_[open] = leaves_[leaves] = node;
      open += is_split;
      leaves += 1 - is_split;
      return is_split;
    };
    add(0);
    out_.whole(pairs);
    write_numbers(out_, pairs, [&](std::size_t pair) {
      const auto left = static_cast<NodeId>(2 * pair + 1);
      const NodeId place = places_[left];
      expect(place < open && tree.left(open_[place]) == left, "a node has no parent");
      const std::size_t distance = --open - place;
      splits_[pair] = std::exchange(open_[place], NodeId{open_[open]});
      places_[tree.left(open_[place])] = place;
      const std::size_t left_splits = add(left);
      return distance << 2 | add(left + 1) << 1 | left_splits;
    });
    expect(open == 0, "a split has no children of its own");
    leaves_.resize(leaves);
  }

  void write_splits(const Tree& tree) {
    write_numbers(out_, splits_.size(), [&](std::size_t i) {
      const std::uint64_t feature = tree.feature(splits_[i]);
      expect_splittable(feature, tree.level_orders(), forest_.schema);
      return feature << 1 | static_cast<std::uint64_t>(tree.missing_left(splits_[i]));
    });
    write_reals(out_, splits_.size(), [&](std::size_t i) { return tree.threshold(splits_[i]); });
  }

  void write_leaves(const Tree& tree) {
    write_reals(out_, leaves_.size(), [&](std::size_t i) {
      expect(is_weight(tree.weight(leaves_[i])), "a leaf's weight is out of range");
      return tree.weight(leaves_[i]);
    });
    values_.clear();
    if (forest_.schema.task == Task::classification) {
      write_classes(tree);
    } else {
      for (const NodeId leaf : leaves_) {
        tree.for_each_value(leaf, [&](std::uint32_t, double value) { values_.push_back(value); });
      }
      expect(values_.size() == leaves_.size() * forest_.width, "the leaves have the wrong width");
    }
    write_reals(out_, values_.size(), [&](std::size_t i) { return values_[i]; });
  }

  /// Leaves in `values_` the posteriors of the leaves that are not pure, or else their counts.
  void write_classes(const Tree& tree) {
    classes_.clear();
    counts_.clear();
    bool counted = true;
    write_numbers(out_, leaves_.size(), [&](std::size_t i) -> std::size_t {
      const std::size_t first = values_.size();
      tree.for_each_value(leaves_[i], [&](std::uint32_t k, double posterior) {
        expect(k < forest_.width && (values_.size() == first || k > classes_.back()),
               "a class is out of order or out of range");
        classes_.push_back(k);
        values_.push_back(posterior);
      });
      if (values_.size() == first + 1 && values_[first] == 1) values_.pop_back();
      const double weight = tree.weight(leaves_[i]);
      for (std::size_t k = first; counted && k < values_.size(); ++k) {
        counts_.push_back(std::round(values_[k] * weight));
        counted = counts_.back() / weight == values_[k];
      }
      return values_.size() - first;
    });
    write_numbers(out_, classes_.size(), [&](std::size_t i) { return classes_[i]; });
    out_.flag(counted);
    if (counted) values_.swap(counts_);
  }

  const Forest& forest_;
  BitWriter out_;
  std::vector<NodeId> splits_;
  std::vector<NodeId> leaves_;
  std::vector<NodeId> open_;
  std::vector<NodeId> places_;  ///< By left child, its parent's place in `open_`.
  std::vector<std::uint32_t> classes_;
  std::vector<double> values_;
  std::vector<double> counts_;
};

}  // namespace urwald::detail::io
