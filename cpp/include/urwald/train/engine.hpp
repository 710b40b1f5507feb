#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <utility>
#include <vector>

#include "urwald/detail/parallel.hpp"
#include "urwald/detail/random.hpp"
#include "urwald/detail/scratch.hpp"
#include "urwald/split/fused_search.hpp"
#include "urwald/split/general_search.hpp"
#include "urwald/train/bagging.hpp"
#include "urwald/train/blank_forest.hpp"
#include "urwald/train/half_samples.hpp"
#include "urwald/train/level_order.hpp"
#include "urwald/train/pruning.hpp"
#include "urwald/train/shared_growth.hpp"
#include "urwald/train/trainer.hpp"
#include "urwald/train/training_set.hpp"

namespace urwald {
namespace detail {

/// The fused search that serves these options, if one does.
inline Fused fused_criterion(const Schema& schema, const Options& options) {
  const bool regression = schema.task == Task::regression;
  const Fused usual = regression ? Fused::squared_error : Fused::gini;
  const Fused wanted = options.criterion ? options.criterion->fused() : usual;
  const bool constrained = std::any_of(options.monotonic.begin(), options.monotonic.end(),
                                       [](std::int8_t direction) { return direction != 0; });
  const bool suits = (wanted == Fused::squared_error) == regression;
  return suits && schema.outputs.size() == 1 && !constrained ? wanted : Fused::none;
}

/// For each tree: draw a bag, grow the tree on it, prune it.
class Engine final : public Trainer {
 public:
  Engine(const Dataset& data, const Options& options, const Execution& execution)
      : data_(data),
        options_(options),
        blank_(blank_forest(data_, options_, execution)),
        fused_(fused_criterion(data_.schema, options_)),
        bagger_(blank_.sampling),
        rules_(options_, data_.schema),
        searches_(fused_ == Fused::none
                      ? general_searches(data_, options_.criterion, options_.monotonic)
                      : fused_searches()),
        orderer_(searches_.order_by ? *searches_.order_by : data_, options_, execution),
        set_(data_, bagger_, fused_ != Fused::none, searches_.unit.target, rules_.max_features,
             execution) {
    const bool regression = data_.schema.task == Task::regression;
    const char* const usual = regression ? "squared_error" : "gini";
    blank_.criterion = options_.criterion ? options_.criterion->name() : usual;
    blank_.width = searches_.width;
    blank_.estimates_target = searches_.estimates_target;
  }

  const Forest& blank() const override { return blank_; }

  std::vector<std::shared_ptr<const Tree>> grow(std::size_t first, std::size_t count,
                                                const Execution& execution) const override {
    return grow_pruned(first, count, {}, execution);
  }

  VarianceRatio variance_ratio(const Execution& execution) const override {
    if (!bagger_.leaves_rows_out()) return {};
    HalfSamples samples(data_, blank_.sampling, derive_seed(options_.seed, kMaxTrees + kHalfTrees));
    Forest halves = blank_;
    try {
      halves.trees = grow_pruned(
          kMaxTrees, kHalfTrees, [&](std::size_t i, Bag& bag) { samples.confine(i, bag); },
          execution);
    } catch (const std::invalid_argument&) {
      return {};  // A user's criterion may have no answer for half the rows, yet one for a full
                  // bag.
    }
    return samples.compare(halves, execution);
  }

  std::pair<TreeDraft, std::vector<double>> draft(std::size_t index,
                                                  const Execution& execution) const override {
    std::pair<TreeDraft, std::vector<double>> result;
    grow_each(index, 1, true, {}, execution, [&](std::size_t, TreeDraft& tree, auto& gains) {
      for (double& gain : gains) gain = searches_.unit.true_gain(gain);
      result = {std::move(tree), std::move(gains)};
    });
    return result;
  }

 private:
  /// What a thread keeps from tree to tree.
  struct alignas(kCacheLine) Workshop {
    std::unique_ptr<Grower> grower;
    Bag bag;
    Buffer<std::uint32_t> scratch;
    TreeSetting setting;
    Frame root;
    Sapling sapling;
  };

  /// The streams of random numbers that a tree's seed gives rise to, besides its bag's.
  enum Stream : std::uint8_t { kSubspace = 101, kNodes, kPilot };

  /// If not empty, changes the bag of tree `first + i` once it is drawn.
  using AmendBag = std::function<void(std::size_t i, Bag& bag)>;

  SearchFactory fused_searches() const {
    const std::size_t classes = data_.schema.total_classes();
    const FusedSetup setup{fused_, bagger_.whole_weights(), classes, data_.table.rows(),
                           rules_.leaf.rows > 1};
    SearchFactory searches;
    searches.make = [setup] { return URWALD_DISPATCH(make_fused_search)(setup); };
    searches.width = std::max<std::size_t>(classes, 1);
    searches.unit = target_unit(data_, 2);
    return searches;
  }

  std::vector<std::shared_ptr<const Tree>> grow_pruned(std::size_t first, std::size_t count,
                                                       const AmendBag& amend,
                                                       const Execution& execution) const {
    std::vector<std::shared_ptr<const Tree>> trees(count);
    grow_each(first, count, options_.ccp_alpha > 0, amend, execution,
              [&](std::size_t i, TreeDraft& tree, std::vector<double>& gains) {
                prune(tree, gains, searches_.unit.search_gain(options_.ccp_alpha));
                tree.importances = gain_shares(tree, gains, data_.table.columns());
                trees[i] = std::make_shared<const Tree>(tree);
              });
    return trees;
  }

  /// Hands `take(i, tree, gains)` each tree from `first` on, on the thread that grew it.
  template <class Take>
  void grow_each(std::size_t first, std::size_t count, bool answers_everywhere,
                 const AmendBag& amend, const Execution& execution, const Take& take) const {
    std::vector<Workshop> workshops = spare_workshops_.take();
    workshops.resize(thread_count(execution));
    const auto grower_of = [&](const Worker& worker) -> Grower& {
      std::unique_ptr<Grower>& grower = workshops[worker.index()].grower;
      if (!grower) grower = set_.make_grower(searches_.make());
      return *grower;
    };
    const auto grow_one = [&](std::size_t i, Workshop& workshop, const auto& grow_root) {
      const std::uint64_t seed = derive_seed(options_.seed, first + i);
      bagger_.draw(seed, workshop.bag);
      if (amend) amend(i, workshop.bag);
      const auto grow_pilot = [&](const auto& orders, const auto& barred, double leaf_share) {
        workshop.setting.orders = orders;
        grow_root(plant(derive_seed(seed, kPilot), subspace(seed, barred), leaf_share, workshop));
        workshop.sapling.ripen(set_.scales());
        workshop.sapling.tree.level_orders = orders;
        return Tree(workshop.sapling.tree);
      };
      workshop.setting.orders = orderer_.orders(workshop.bag, seed, grow_pilot);
      GrowthRules rules = plant(seed, subspace(seed), 0, workshop);
      rules.answers_everywhere = answers_everywhere;
      grow_root(rules);
      std::vector<double> gains = workshop.sapling.ripen(set_.scales());
      TreeDraft& tree = workshop.sapling.tree;
      tree.seed = seed;
      tree.level_orders = std::move(workshop.setting.orders);
      for (double& value : tree.values) value *= searches_.unit.target;
      take(i, tree, gains);
    };

    constexpr std::size_t kRowsWorthSharing = 2000;
    if (2 * count <= workshops.size() && set_.rows() >= kRowsWorthSharing &&
        rules_.max_leaves == GrowthRules::kNoLimit) {
      for (std::size_t i = 0; i < count; ++i) {
        Execution within{execution.threads, {}};
        if (execution.progress) within.progress = [&](auto, auto) { execution.progress(i, count); };
        Workshop& own = workshops[0];
        grow_one(i, own, [&](const GrowthRules& rules) {
          own.sapling = grow_on_all_threads(std::exchange(own.root, {}), rules, within, grower_of);
        });
      }
    } else {
      parallel_for(count, execution, [&](std::size_t i, const Worker& worker) {
        Workshop& own = workshops[worker.index()];
        grow_one(i, own, [&](const GrowthRules& rules) {
          grower_of(worker).grow(own.root, rules, own.sapling, worker);
        });
      });
    }
    spare_workshops_.put(std::move(workshops));
  }

  /// Makes the workshop's bag into a root, and returns the rules for a bag of its weight.
  GrowthRules plant(std::uint64_t seed, const std::vector<std::uint32_t>& features,
                    double leaf_share, Workshop& workshop) const {
    Frame& root = workshop.root;
    root.live.assign(features);
    TreeSetting& setting = workshop.setting;
    setting.barred.clear();
    if (root.live.count < data_.table.columns()) {
      setting.barred.assign(data_.table.columns(), true);
      for (const std::uint32_t feature : root.live.features()) setting.barred[feature] = false;
    }
    root.tree = &setting;
    const double weight = set_.plant(workshop.bag, root, workshop.scratch);
    root.expects_constants = false;
    root.depth = 0;
    root.seed = derive_seed(seed, kNodes);
    root.lower = -kInfinity;
    root.upper = kInfinity;
    GrowthRules rules = rules_;
    rules.leaf.weight = std::max(options_.min_weight_fraction_leaf, leaf_share) * weight;
    if (options_.min_impurity_decrease > 0) {
      rules.min_gain = searches_.unit.search_gain(options_.min_impurity_decrease) * weight;
    }
    return rules;
  }

  /// Ho's random subspace: the features that one tree may use, less `barred`.
  std::vector<std::uint32_t> subspace(std::uint64_t seed,
                                      const std::vector<std::uint32_t>& barred = {}) const {
    std::vector<std::uint32_t> features(data_.table.columns());
    std::iota(features.begin(), features.end(), 0);
    if (options_.max_features_per_tree.value_or(features.size()) != features.size()) {
      std::vector<std::uint32_t> chosen(options_.max_features_per_tree.value_or(0));
      LiveFeatures live;
      live.assign(features);
      FeatureDraw(live, Random(derive_seed(seed, kSubspace))).take(chosen, AnyFeature{});
      features = std::move(chosen);
    }
    for (const std::uint32_t feature : barred) {
      features.erase(std::remove(features.begin(), features.end(), feature), features.end());
    }
    return features;
  }

  Dataset data_;
  Options options_;
  Forest blank_;
  Fused fused_;
  Bagger bagger_;
  GrowthRules rules_;
  SearchFactory searches_;
  LevelOrderer orderer_;
  TrainingSet set_;
  mutable Spares<std::vector<Workshop>> spare_workshops_;  ///< A forest may grow in many calls.
};

}  // namespace detail

URWALD_ENGINE_LINKAGE std::unique_ptr<Trainer> make_trainer(const Dataset& data,
                                                            const Options& options,
                                                            const Execution& execution) {
  return std::make_unique<detail::Engine>(data, options, execution);
}

}  // namespace urwald
