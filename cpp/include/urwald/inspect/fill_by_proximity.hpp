#pragma once

// The step of Breiman's imputation: a gap gets the proximity-weighted mean, or vote, of the cells
// that were given in its column.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "urwald/detail/tally.hpp"
#include "urwald/inspect/filled_table.hpp"
#include "urwald/inspect/leaf_index.hpp"
#include "urwald/train/trainer.hpp"

namespace urwald::detail {

/// Breiman's forest for rows without a target. It tells them from a copy in which each column is
/// shuffled on its own, so it has to learn how the columns depend on one another.
inline Forest grow_contrast_forest(const FilledTable& table, const std::vector<Feature>& features,
                                   const std::vector<double>& weights, const Options& options,
                                   const Execution& execution) {
  const std::size_t rows = table.rows;
  FilledTable both{2 * rows, std::vector<double>(2 * table.cells.size()),
                   std::vector<RowList>(table.columns())};
  parallel_for(table.columns(), execution, [&](std::size_t j, const Worker&) {
    Random random(derive_seed(~options.seed, j));
    double* shuffled = std::copy_n(table.column(j), rows, both.column(j));
    for (std::uint32_t row = 0; row < rows; ++row) {
      shuffled[row] = table.column(j)[row];
      std::swap(shuffled[row], shuffled[random.below(row + 1)]);
    }
  });
  std::vector<std::int32_t> labels(rows, 0);
  labels.resize(2 * rows, 1);
  std::vector<double> both_weights = weights;
  both_weights.insert(both_weights.end(), weights.begin(), weights.end());
  const Schema schema{Task::classification, features, {Output{{"real", "shuffled"}, {}, {}}}};
  return fit({both.table(), schema, labels, {}, both_weights, {}}, options, execution);
}

inline LeafIndex index_all_rows(const Forest& forest, const FilledTable& table,
                                const Execution& execution) {
  const auto all = [&](std::size_t, Bag& bag) { bag.draws.assign(table.rows, 1); };
  return index_leaves(forest, table.table(), all, execution);
}

/// The given cells of one training column, as they lie in a forest's leaves.
class ColumnDonors {
 public:
  ColumnDonors(const LeafIndex& index, const FilledTable& training, std::size_t j,
               const Feature& feature, const std::vector<double>& weights)
      : index_(index),
        cells_(training.column(j)),
        numeric_(feature.kind == FeatureKind::numeric),
        width_(numeric_ ? 2 : feature.levels.size()),
        weights_(training.rows),
        tally_(width_) {
    for (const std::uint32_t row : donors(training, j)) {
      weights_[row] = weights.empty() ? 1 : weights[row];
    }
  }

  /// Overwrites `column` in the given rows, except where no tree finds a donor. A sum over rows
  /// weighted by proximity is a sum over trees of sums within leaves, so large leaves cost no more.
  void fill(const std::vector<std::vector<NodeId>>& leaves, const RowList& rows, double* column,
            const Worker& worker) {
    const std::size_t batch = std::max<std::size_t>((std::size_t{1} << 22) / width_, 1);
    std::vector<double> sums;
    std::vector<std::pair<NodeId, std::uint32_t>> by_leaf;
    for (std::size_t first = 0; first < rows.size(); first += batch) {
      by_leaf.resize(std::min(batch, rows.size() - first));
      sums.assign(by_leaf.size() * width_, 0);
      for (std::size_t tree = 0; tree < index_.size(); ++tree) {
        worker.poll();
        for (std::uint32_t i = 0; i < by_leaf.size(); ++i)
          by_leaf[i] = {leaves[tree][rows[first + i]], i};
        std::sort(by_leaf.begin(), by_leaf.end());
        Span<const Entry> summary;
        for (std::size_t at = 0; at < by_leaf.size(); ++at) {
          const auto [leaf, i] = by_leaf[at];
          if (at == 0 || leaf != by_leaf[at - 1].first) summary = summarise(index_[tree], leaf);
          for (const Entry& entry : summary) sums[i * width_ + entry.slot] += entry.amount;
        }
      }
      for (std::size_t i = 0; i < by_leaf.size(); ++i)
        decide(&sums[i * width_], column[rows[first + i]]);
    }
  }

 private:
  /// The donors' weight and weighted sum, or their weight by level.
  Span<const Entry> summarise(const LeafMembers& members, NodeId leaf) {
    const Span<const std::uint32_t> rows = members.of(leaf);
    if (!numeric_) {
      return tally_.collect(rows.size(), Tally::Order::any, [&](const auto& add) {
        for (const std::uint32_t row : rows)
          add(static_cast<std::uint32_t>(cells_[row]), weights_[row]);
      });
    }
    moments_ = {Entry{0, 0}, Entry{1, 0}};
    for (const std::uint32_t row : rows) {
      moments_[0].amount += weights_[row];
      moments_[1].amount += weights_[row] > 0 ? weights_[row] * cells_[row] : 0;
    }
    return moments_;
  }

  void decide(const double* sums, double& cell) const {
    const double* most = numeric_ ? sums : std::max_element(sums, sums + width_);
    if (*most > 0) cell = numeric_ ? sums[1] / sums[0] : static_cast<double>(most - sums);
  }

  const LeafIndex& index_;
  const double* cells_;
  bool numeric_;
  std::size_t width_;
  std::vector<double> weights_;  // 0 for a row that is no donor.
  Tally tally_;
  std::array<Entry, 2> moments_{};
};

/// Refills every gap of `table` from `training`, which `index` lists and which may be `table`.
inline void fill_by_proximity(const Forest& forest, const LeafIndex& index,
                              const FilledTable& training, const std::vector<double>& weights,
                              FilledTable& table, const Execution& execution) {
  const auto leaves = leaves_by_tree(forest, table.table(), execution);
  parallel_for(table.columns(), execution, [&](std::size_t j, const Worker& worker) {
    if (table.gaps[j].empty()) return;
    ColumnDonors(index, training, j, forest.schema.features[j], weights)
        .fill(leaves, table.gaps[j], table.column(j), worker);
  });
}

}  // namespace urwald::detail
