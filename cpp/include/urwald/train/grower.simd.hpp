#include "urwald/train/node_splitter.simd.hpp"
#include "urwald/train/packed_source.simd.hpp"
#include "urwald/train/partition.simd.hpp"

/// CART. What is random about a node comes from its own seed, so a subtree is the same whenever and
/// wherever it is grown.
class CartGrower final : public Grower {
 public:
  CartGrower(std::unique_ptr<Search> search, std::unique_ptr<FeatureSource> source,
             const PlaneLayout& layout, const std::vector<Scale>& scales)
      : search_(std::move(search)),
        source_(std::move(source)),
        layout_(layout),
        splitter_(*search_, *source_, scales),
        partitioner_(layout) {}

  void grow(Frame& root, const GrowthRules& rules, Sapling& sapling,
            const Worker& worker) override {
    const Job job = begin(root, rules, sapling, worker);
    if (rules.max_leaves == GrowthRules::kNoLimit) {
      depth_first(root, job);
    } else {
      best_first(root, job);
    }
  }

  bool split_once(Frame& root, Frame& smaller, const GrowthRules& rules, Sapling& sapling,
                  const Worker& worker) override {
    const Job job = begin(root, rules, sapling, worker);
    Decision decision;
    if (!examine(root, job, rules.answers_everywhere, decision)) return false;
    split(root, decision, smaller, job);
    return true;
  }

 private:
  struct Job {
    const GrowthRules& rules;
    Sapling& sapling;
    const Worker& worker;
  };

  static Job begin(Frame& root, const GrowthRules& rules, Sapling& sapling, const Worker& worker) {
    sapling.reset();
    root.node = 0;
    return {rules, sapling, worker};
  }

  /// The smaller child goes first, so fewer than 32 nodes wait however deep the tree is.
  [[gnu::flatten]] void depth_first(Frame& root, const Job& job) {
    Decision decision;
    for (std::size_t waiting = 1; waiting > 0;) {
      Frame& frame = waiting == 1 ? root : stack_[waiting - 2];
      if (examine(frame, job, job.rules.answers_everywhere, decision)) {
        split(frame, decision, stack_[waiting - 1], job);
        ++waiting;
      } else {
        --waiting;
      }
    }
  }

  struct Candidate {
    Decision decision;
    Frame frame;

    bool operator<(const Candidate& other) const {
      return std::tie(decision.cut.gain, other.frame.node) <
             std::tie(other.decision.cut.gain, frame.node);
    }
  };

  void best_first(Frame& root, const Job& job) {
    std::vector<Candidate> heap;
    Frame larger = std::move(root);
    enqueue(larger, heap, job);
    for (std::size_t leaves = 1; leaves < job.rules.max_leaves && !heap.empty(); ++leaves) {
      std::pop_heap(heap.begin(), heap.end());
      Frame smaller;
      larger = std::move(heap.back().frame);
      split(larger, heap.back().decision, smaller, job);
      heap.pop_back();
      enqueue(smaller, heap, job);
      enqueue(larger, heap, job);
    }
  }

  void enqueue(Frame& frame, std::vector<Candidate>& heap, const Job& job) {
    Decision decision;
    if (!examine(frame, job, true, decision)) return;
    decision.loaded = nullptr;
    heap.push_back({decision, std::move(frame)});
    std::push_heap(heap.begin(), heap.end());
  }

  /// Decides whether and where to split a node, and gives it its answer if it is to be a leaf.
  bool examine(Frame& frame, const Job& job, bool answer_anyway, Decision& decision) {
    const GrowthRules& rules = job.rules;
    const NodeSummary summary = search_->open(frame.rows(layout_));
    const bool splits = frame.count >= rules.min_rows_to_split && frame.depth < rules.max_depth &&
                        (!summary.pure || rules.splitter == Splitter::blind) &&
                        splitter_.decide(frame, summary, rules, job.worker, decision);
    TreeDraft& tree = job.sapling.tree;
    TreeDraft::Node& node = tree.nodes[frame.node];
    node.weight = summary.weight;
    node.rows = static_cast<std::uint32_t>(frame.count);
    if (!splits || answer_anyway) {
      node.first_value = static_cast<std::uint32_t>(tree.values.size());
      search_->write_leaf(tree);
      node.value_count = static_cast<std::uint32_t>(tree.values.size()) - node.first_value;
    }
    return splits;
  }

  /// `frame` becomes the larger child.
  void split(Frame& frame, const Decision& decision, Frame& smaller, const Job& job) {
    const Cut& cut = decision.cut;
    const bool loaded = decision.loaded != nullptr;
    const RankColumn column = loaded ? *decision.loaded : source_->column(frame, decision.feature);
    const std::int32_t rank = loaded && decision.has_threshold ? 0 : cut.rank;
    const Division division = partitioner_.divide(frame, column, rank, cut.missing_left, smaller);

    std::vector<TreeDraft::Node>& nodes = job.sapling.tree.nodes;
    const auto first_child = static_cast<std::uint32_t>(nodes.size());
    TreeDraft::Node& node = nodes[frame.node];
    node.left = first_child;
    node.feature = decision.feature;
    node.threshold = decision.threshold;
    node.missing_left = cut.missing_left;
    nodes.emplace_back();
    nodes.emplace_back();
    job.sapling.splits.push_back({cut.gain, frame.node,
                                  decision.has_threshold ? -1 : division.below, division.above,
                                  decision.has_missing});

    smaller.tree = frame.tree;
    smaller.live.assign(frame.live.features());
    smaller.expects_constants = frame.expects_constants;
    smaller.depth = ++frame.depth;
    smaller.lower = frame.lower;
    smaller.upper = frame.upper;
    Frame& left = division.left_moved ? smaller : frame;
    Frame& right = division.left_moved ? frame : smaller;
    const std::uint64_t seed = frame.seed;
    left.seed = scramble(seed + 1);
    right.seed = scramble(seed + 2);
    left.node = first_child;
    right.node = first_child + 1;
    if (!job.rules.monotonic.empty() && job.rules.monotonic[decision.feature] != 0) {
      const bool rising = job.rules.monotonic[decision.feature] > 0;
      (rising ? left : right).upper = (rising ? right : left).lower = cut.middle;
    }
  }

  std::unique_ptr<Search> search_;
  std::unique_ptr<FeatureSource> source_;
  PlaneLayout layout_;
  NodeSplitter splitter_;
  Partitioner partitioner_;
  std::array<Frame, 32> stack_;
};

inline std::unique_ptr<Grower> make_grower(std::unique_ptr<Search> search,
                                           std::unique_ptr<FeatureSource> source,
                                           const PlaneLayout& layout,
                                           const std::vector<Scale>& scales) {
  return std::make_unique<CartGrower>(std::move(search), std::move(source), layout, scales);
}

inline std::unique_ptr<FeatureSource> make_packed_source(const PackedTable& table,
                                                         const PlaneLayout& layout) {
  return std::make_unique<PackedSource>(table, layout);
}
