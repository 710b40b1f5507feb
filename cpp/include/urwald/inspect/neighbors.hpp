#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "urwald/data/check_dataset.hpp"
#include "urwald/data/fingerprint.hpp"
#include "urwald/detail/lazy.hpp"
#include "urwald/inspect/closest_mates.hpp"
#include "urwald/inspect/closest_out_of_bag.hpp"
#include "urwald/inspect/left_out.hpp"

namespace urwald {

/// How close a training row is to another row.
enum class Closeness : std::uint8_t {
  /// Its share of the leaf's in-bag weight, averaged over the trees. A row's weights sum to 1.
  weight,
  /// The share of the trees in which the two fall in one leaf, whether drawn or not.
  proximity,
  /// The same among the trees that drew neither. Both must be training rows.
  oob_proximity,
};

namespace detail {

/// What Neighbors::for_each_row hands out.
struct RowQuery {
  Closeness closeness = Closeness::proximity;
  std::optional<std::size_t> k = {};       ///< Only the k closest, the closest first.
  Tally::Order order = Tally::Order::any;  ///< Without `k`.
  std::size_t step = 1;                    ///< Only every step-th row is visited.
};

}  // namespace detail

/// A forest beside its training rows, which makes it a nearest-neighbour method. Each kind of
/// closeness indexes the rows by leaf when it is first used. Threads may share one.
class Neighbors {
 public:
  using RowVisit = std::function<void(std::size_t, Span<detail::Entry>)>;

  /// `training` needs only its table; a target is checked too. What it views must outlive this.
  Neighbors(Forest forest, Dataset training, const Execution& execution = {})
      : forest_(std::move(forest)), training_(std::move(training)) {
    detail::check_table(forest_, training_.table);
    training_.schema = forest_.schema;
    if (training_.labels.empty() && training_.values.empty()) {
      require_training_table(forest_, training_.table, execution);
    } else {
      detail::check_target(training_);
      require_training_data(forest_, training_, execution);
    }
  }

  const Forest& forest() const { return forest_; }
  const Dataset& training() const { return training_; }
  std::size_t rows() const { return training_.table.rows(); }

  /// A row of weight 0 is nobody's neighbour.
  bool takes_part(std::size_t row) const { return forest_.sampling.takes_part(row); }

  const detail::LeftOut& left_out(const Execution& execution) const {
    return left_out_.get([&] { return detail::LeftOut(forest_, execution); });
  }

  const detail::LeafIndex& index(Closeness closeness, const Execution& execution) const {
    return indices_.at(static_cast<std::size_t>(closeness)).get([&] {
      return detail::index_leaves(forest_, training_.table, members(closeness, execution),
                                  execution);
    });
  }

  /// Threads call `visit(row, mates)` at once, with each row of `table` and its closeness to the
  /// training rows that have any. A null `table` stands for the training rows.
  void for_each_row(const Table* table, const detail::RowQuery& query, const Execution& execution,
                    const RowVisit& visit) const {
    using namespace detail;
    if (query.closeness == Closeness::oob_proximity) {
      require(table == nullptr, "out-of-bag proximity is between training rows: leave X out");
      return visit_out_of_bag(query, execution, visit);
    }
    const LeafIndex& leaves = index(query.closeness, execution);
    const bool shares = query.closeness == Closeness::weight;
    if (!shares && query.k && ClosestMates::pays(mean_leaf(leaves), *query.k)) {
      const auto& groups = groups_.get([&] { return group_rows(leaves, rows(), execution); });
      PerThread<ClosestMates> searches(execution);
      const auto search = [&](const auto& mates, const Worker& worker) {
        return searches.get(worker, groups, *query.k).find(mates);
      };
      return visit_means(table, query, groups.trees, search, execution, visit);
    }
    PerThread<Tally> tallies(execution);
    const auto tally = [&](const auto& mates, const Worker& worker) {
      return add_up(mates, leaves, shares, query.order, tallies.get(worker, rows()));
    };
    visit_means(table, query, leaves, tally, execution, visit);
  }

 private:
  /// `sums(mates, worker)` adds up the trees, for at least the rows that the query asks for.
  template <class Members, class Sums>
  void visit_means(const Table* table, const detail::RowQuery& query,
                   const std::vector<Members>& leaves, const Sums& sums, const Execution& execution,
                   const RowVisit& visit) const {
    detail::PerThread<detail::LastClosest> last(execution);
    const auto one_row = [&](std::size_t row, const auto& mates, const detail::Worker& worker) {
      if (table == nullptr && !takes_part(row)) return visit(row, {});
      const auto means = [&] {
        const Span<detail::Entry> found = sums(mates, worker);
        for (detail::Entry& mate : found) mate.amount /= static_cast<double>(leaves.size());
        return query.k ? closest(found, *query.k) : found;
      };
      visit(row, query.k ? last.get(worker).get(mates, means) : means());
    };
    for_each_mates(forest_, leaves, table != nullptr ? *table : training_.table,
                   {query.step, {}, query.k.has_value()}, execution, one_row);
  }

  void visit_out_of_bag(const detail::RowQuery& query, const Execution& execution,
                        const RowVisit& visit) const {
    using namespace detail;
    const LeftOut& out = left_out(execution);
    const LeafIndex& leaves = index(Closeness::oob_proximity, execution);
    PerThread<ClosestOutOfBag> searches(execution);
    PerThread<Tally> tallies(execution);
    const auto one_row = [&](std::size_t row, const auto& mates, const Worker& worker) {
      if (query.k) {
        return visit(row, searches.get(worker, leaves, out, rows(), *query.k).find(row, mates));
      }
      const auto found = add_up(mates, leaves, false, query.order, tallies.get(worker, rows()));
      for (Entry& mate : found) mate.amount /= out.both(row, mate.slot);
      visit(row, found);
    };
    for_each_mates(forest_, leaves, training_.table, {query.step, std::cref(out)}, execution,
                   one_row);
  }

  std::function<void(std::size_t, Bag&)> members(Closeness closeness,
                                                 const Execution& execution) const {
    if (closeness == Closeness::weight) {
      return [this, bagger = std::make_shared<const Bagger>(forest_.sampling)](
                 std::size_t tree, Bag& bag) { bagger->draw(forest_.trees[tree]->seed(), bag); };
    }
    const detail::LeftOut* out = closeness == Closeness::proximity ? nullptr : &left_out(execution);
    return [this, out](std::size_t tree, Bag& bag) {
      detail::fill_bag(bag, rows(), [&](std::size_t row) {
        return out != nullptr ? (*out)(tree, row) : takes_part(row);
      });
    };
  }

  Forest forest_;
  Dataset training_;
  detail::Lazy<detail::LeftOut> left_out_;
  std::array<detail::Lazy<detail::LeafIndex>, 3> indices_;
  detail::Lazy<detail::RowGroups> groups_;
};

}  // namespace urwald
