#pragma once

// Takes rows through all the trees of a forest. A `visit(tree, first, count, words)` gets the words
// of the leaves that rows first .. first + count - 1 reach; each row sees the trees in their order.

#include <cstddef>
#include <optional>
#include <vector>

#include "urwald/model/forest.hpp"
#include "urwald/predict/leaf_finder.hpp"
#include "urwald/predict/row_walker.hpp"

namespace urwald::detail {

/// Walks ranges of one table's rows in the way that suits their number. Each thread has its own.
class Walker {
 public:
  Walker(const Forest& forest, const Table& table)
      : forest_(forest), table_(table), finder_(forest.schema, table) {}

  template <class Visit>
  void walk(std::size_t first, std::size_t count, const Worker& worker, const Visit& visit) {
    if (count < kFewRows || table_.columns() > kManyColumns) {
      if (!by_row_) {
        keys_.resize(encodes() ? table_.columns() + 1 : 0);
        by_row_.emplace(forest_, table_, keys_);
      }
      for (std::size_t i = 0; i < count; ++i) {
        if (i % kFewRows == kFewRows - 1) worker.poll();
        by_row_->walk(first + i, visit);
      }
      return;
    }
    finder_.load(first, count, &worker);
    for (std::size_t tree = 0; tree < forest_.trees.size(); ++tree) {
      if (tree % 8 == 7) worker.poll();
      visit(tree, first, count, finder_.words(*forest_.trees[tree]));
    }
  }

 private:
  static constexpr std::size_t kFewRows = 24;
  static constexpr std::size_t kManyColumns = 2048;  ///< A block would hold too few rows to pay.
  static constexpr std::size_t kColumnsWorthATree = 256;

  /// Encoding every cell is a waste if the trees read few of them. Sparse rows share that cost.
  bool encodes() const {
    const std::size_t worth = (forest_.trees.size() + 8) * kColumnsWorthATree;
    return table_.columns() <= worth ||
           (table_.layout() == Table::Layout::sparse && table_.columns() <= worth * table_.rows() &&
            all_numeric(forest_.schema));
  }

  const Forest& forest_;
  const Table& table_;
  LeafFinder finder_;
  std::vector<Key> keys_;
  std::optional<RowWalker> by_row_;
};

/// Runs `task(first, count, walk)` on ranges of rows in parallel; `walk(visit)` walks the range.
template <class Task>
void walk_ranges(const Forest& forest, const Table& table, const Execution& execution,
                 std::size_t most_rows, const Task& task) {
  PerThread<Walker> walkers(execution);
  for_each_range(forest, table, execution, most_rows,
                 [&](std::size_t first, std::size_t count, const Worker& worker) {
                   Walker& walker = walkers.get(worker, forest, table);
                   task(first, count,
                        [&](const auto& visit) { walker.walk(first, count, worker, visit); });
                 });
}

}  // namespace urwald::detail
