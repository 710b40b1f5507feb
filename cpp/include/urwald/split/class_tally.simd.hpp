// Class weights on either side of a cut. Only the classes present in the node count, and since its
// rows are sorted by class, each is a run of rows that needs no labels. `Weight` is a whole number
// where the bag allows it, which makes the sums exact and twice as many to a vector.

template <class Weight, template <class> class Impurity>
class ClassTally {
 public:
  using Sum = Weight;
  static constexpr bool kWhole = std::is_integral_v<Weight>;
  // The strategy may follow the vector width only where sums do not depend on their order.
  static constexpr std::size_t kMostComparedRows = kWhole ? 16 + 3 * kIntLanes : 32;
  static constexpr std::size_t kMostComparedRanks = kWhole ? 2 * kIntLanes : 8;

  /// The rows that add up to one statistic: a class, or last, all rows with a weight of 1.
  struct Run {
    const Weight* weights;
    std::uint32_t begin;
    std::uint32_t end;
  };
  struct Rows {
    std::size_t count;
    const Run* runs;
  };

  explicit ClassTally(const FusedSetup& setup)
      : runs_(setup.classes + 1),
        labels_(setup.classes),
        totals_(setup.classes + 1),
        zeros_(setup.classes + 1),
        ones_(setup.counted ? setup.rows : 0, 1),
        counted_(setup.counted),
        impurity_(setup.rows) {}

  NodeSummary open(const NodeRows& rows) {
    count_ = rows.count;
    std::size_t classes = 0;
    double weight = 0;
    if constexpr (!kWhole) weights_.reserve(rows.count);
    for (std::size_t begin = 0; begin < rows.count; begin = runs_[classes++].end) {
      labels_[classes] = rows.labels[begin];
      totals_[classes] = add_run(rows, begin, runs_[classes]);
      weight += totals_[classes];
    }
    runs_[classes] = {ones_.data(), 0, static_cast<std::uint32_t>(rows.count)};
    totals_[classes] = static_cast<double>(rows.count);
    node_ = {totals_.data(), classes, weight, 0};
    return {weight, classes == 1, Impurity<Weight>::scale(weight)};
  }

  void write_leaf(TreeDraft& tree) const {
    for (std::size_t k = 0; k < node_.classes; ++k) {
      tree.classes.push_back(labels_[k]);
      tree.values.push_back(totals_[k] / node_.weight);
    }
  }

  void limit(const LeafLimits& limits) {
    node_.least = least_side(limits, kWhole, node_.weight, count_);
    least_rows_ = static_cast<double>(limits.rows);
    impurity_.open(node_);
  }

  Rows rows() const { return {count_, runs_.data()}; }
  std::size_t statistics() const { return node_.classes + counted_; }
  const Weight* zeros() const { return zeros_.data(); }
  Weight total(std::size_t statistic) const { return static_cast<Weight>(totals_[statistic]); }

  int bucket_shift(std::size_t rows, std::size_t span) const {
    if (span < std::min<std::size_t>(2 * rows, 1024)) return 0;
    return shift_for(span, std::clamp<std::size_t>(rows / 4, 32, 256));
  }

  Rows subset(const Rows& rows, Span<const std::int32_t> picked, Arena& arena) const {
    Run* const runs = arena.take<Run>(node_.classes + 1);
    Weight* const weights = arena.take<Weight>(picked.size());
    const auto count = static_cast<std::uint32_t>(picked.size());
    for (std::uint32_t i = 0; i < count; ++i) weights[i] = rows.runs[0].weights[picked[i]];
    std::uint32_t begin = 0;
    for (std::size_t k = 0; k + 1 < node_.classes; ++k) {
      const Ints limit = splat<Ints>(static_cast<std::int32_t>(rows.runs[k].end));
      std::uint32_t end = begin;
      for (std::size_t step = kIntLanes; step == kIntLanes; end += step) {
        step = count_lanes(above(limit, load<Ints>(&picked[end])) & first_lanes(count - end));
      }
      runs[k] = {weights, std::exchange(begin, end), end};
    }
    runs[node_.classes - 1] = {weights, begin, count};
    runs[node_.classes] = {ones_.data(), 0, count};
    return {count, runs};
  }

  void add_up(const Rows& rows, Weight* sums) const {
    for (std::size_t s = 0; s < statistics(); ++s) {
      const Run run = rows.runs[s];
      sums[s] = std::accumulate(run.weights + run.begin, run.weights + run.end, Weight{0});
    }
  }

  template <std::size_t N>
  void compare(const Rows& rows, const BlockPart<Weight>* parts, const Weight* base) const {
    Thresholds<Weight> thresholds[N];
    const std::int32_t* ranks[N];
    URWALD_UNROLL for (std::size_t p = 0; p < N; ++p) {
      thresholds[p] = Thresholds<Weight>(parts[p].block->thresholds + parts[p].first);
      ranks[p] = parts[p].block->column.ranks;
    }
    for (std::size_t s = 0, end = statistics(); s < end; ++s) {
      const Run run = rows.runs[s];
      Weights sums[N];
      URWALD_UNROLL for (Weights& sum : sums) sum = splat<Weights>(base[s]);
      for (std::size_t i = run.begin; i < run.end; ++i) {
        const Weights weight = splat<Weights>(run.weights[i]);
        URWALD_UNROLL for (std::size_t p = 0; p < N; ++p) {
          sums[p] = add_where(thresholds[p].reached_by(ranks[p][i]), sums[p], weight);
        }
      }
      URWALD_UNROLL for (std::size_t p = 0; p < N; ++p) {
        store(parts[p].block->left(s) + parts[p].first, sums[p]);
      }
    }
  }

  template <std::size_t N>
  void scatter(const Rows& rows, const Block<Weight>* const* blocks, const Weight* base,
               Arena& /*arena*/) const {
    alignas(kCacheLine) std::uint32_t buckets[N][kScatterChunk];
    for (std::size_t b = 0; b < N; ++b) {
      std::fill_n(blocks[b]->left(0), statistics() * blocks[b]->stride(), 0);
    }
    for (std::size_t s = 0; s < statistics(); ++s) {
      const Run run = rows.runs[s];
      Weight* histograms[N];
      URWALD_UNROLL for (std::size_t b = 0; b < N; ++b) histograms[b] = blocks[b]->left(s);
      for (std::size_t first = run.begin; first < run.end; first += kScatterChunk) {
        const std::size_t count = std::min(kScatterChunk, run.end - first);
        for (std::size_t b = 0; b < N; ++b) number_buckets<0>(*blocks[b], first, count, buckets[b]);
        for (std::size_t i = 0; i < count; ++i) {
          const Weight weight = run.weights[first + i];
          URWALD_UNROLL for (std::size_t b = 0; b < N; ++b) histograms[b][buckets[b][i]] += weight;
        }
      }
    }
    for (std::size_t b = 0; b < N; ++b) {
      for (std::size_t s = 0; s < statistics(); ++s) {
        cumulate(blocks[b]->left(s), padded(blocks[b]->size), base[s]);
      }
    }
  }

  /// Fills in the block's gains and returns their maximum by lane.
  Doubles score(const Block<Weight>& block) const {
    const ClassSums<Weight> sums{block.left(0), block.stride()};
    const ClassNode node = node_;
    Doubles top = splat<Doubles>(-kInfinity);
    for (std::size_t i = 0, size = block.size; i < size; i += kDoubleLanes) {
      const Doubles left = sums.weight(node.classes, i);
      Doubles room = slack(left, left, node.weight, node.least);
      if (counted_) room = lane_min(room, row_slack(sums, i, i));
      top = keep(impurity_.gain(node, sums, i, left), room, block.gains + i, top);
    }
    return top;
  }

  /// The most that a cut inside each bucket can gain, and the maximum by lane.
  Doubles bound(const Block<Weight>& block, double* bounds) const {
    const ClassSums<Weight> sums{block.left(0), block.stride()};
    const ClassNode node = node_;
    Doubles top = splat<Doubles>(-kInfinity);
    for (std::ptrdiff_t i = 0, size = block.size; i < size; i += kDoubleLanes) {
      const Doubles before = sums.weight(node.classes, i - 1);
      const Doubles after = sums.weight(node.classes, i);
      Doubles room = slack(before, after, node.weight, node.least);
      room = after > before ? room : splat<Doubles>(-1);
      if (counted_) room = lane_min(room, row_slack(sums, i - 1, i));
      top = keep(impurity_.bound(node, sums, i, before, after), room, bounds + i, top);
    }
    return top;
  }

 private:
  using Weights = Vector<Weight>;

  /// Finds the run of the class that starts at `begin`, and returns its weight.
  double add_run(const NodeRows& rows, std::size_t begin, Run& run) const {
    const std::int32_t label = rows.labels[begin];
    std::size_t end = begin;
    Weight total = 0;
    if constexpr (kWhole) {
      Ints sum{};
      for (std::size_t step = kIntLanes; step == kIntLanes; end += step) {
        const LaneBits later = above(load<Ints>(rows.labels + end), splat<Ints>(label));
        step = count_lanes(~later & first_lanes(rows.count - end));
        sum += lane_numbers<Ints>() < static_cast<int>(step) ? load<Ints>(rows.draws + end) : 0;
      }
      total = fold<Fold::sum>(sum);
      run.weights = rows.draws;
    } else {
      for (; end < rows.count && rows.labels[end] == label; ++end) {
        total += weights_.data()[end] = rows.weights[end];
      }
      run.weights = weights_.data();
    }
    run.begin = static_cast<std::uint32_t>(begin);
    run.end = static_cast<std::uint32_t>(end);
    return total;
  }

  static void cumulate(Weight* histogram, std::size_t size, Weight base) {
    histogram[-1] = base;
    if constexpr (kWhole) {
      Ints carry = splat<Ints>(base);
      for (std::size_t i = 0; i < size; i += kIntLanes) {
        const Ints sums = running_sum(load<Ints>(histogram + i));
        store(histogram + i, sums + carry);
        carry += shuffled<Last>(sums, sums);
      }
    } else {
      for (std::size_t i = 0; i < size; ++i) histogram[i] = base += histogram[i];
    }
  }

  Doubles row_slack(ClassSums<Weight> sums, std::ptrdiff_t least, std::ptrdiff_t most) const {
    return slack(sums.of(node_.classes, least), sums.of(node_.classes, most),
                 totals_[node_.classes], least_rows_);
  }

  std::vector<Run> runs_;
  std::vector<std::int32_t> labels_;
  std::vector<double> totals_;
  std::vector<Weight> zeros_;
  std::vector<Weight> ones_;
  Buffer<double> weights_;
  bool counted_;  ///< Whether leaves need more than one row, so that rows have to be counted.
  Impurity<Weight> impurity_;
  ClassNode node_{};
  std::size_t count_ = 0;
  double least_rows_ = 1;
};
