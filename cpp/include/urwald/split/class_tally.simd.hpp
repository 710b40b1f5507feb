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
  static constexpr std::size_t kMostRowsToSort = kWhole ? 16 * kIntLanes : kMostSortedRows;
  static constexpr std::size_t kMostComparedRanks = kWhole ? 2 * kIntLanes : 8;
  static constexpr std::size_t kMostSiftedRanks = kWhole ? 1 + kIntLanes / 2 : 3;

  struct Rows {
    std::size_t count;
    const Weight* weights;
    const std::uint32_t* starts;  ///< Of each class's run, and last, the count.
  };

  explicit ClassTally(const FusedSetup& setup)
      : starts_(setup.classes + 1),
        labels_(setup.classes),
        passed_(setup.classes + 1),
        totals_(setup.classes + 1),
        zeros_(setup.classes + kRecordSize),
        ones_(setup.counted ? setup.rows + kPadding : 0, 1),
        counted_(setup.counted),
        impurity_(setup.rows) {
    starts_.data()[0] = 0;
    passed_.data()[0] = 0;
    node_.totals = totals_.data();
  }

  NodeSummary open(const NodeRows& rows) {
    find_runs(rows);
    totals_.data()[node_.classes] = static_cast<double>(rows.count);
    // The labels tell this long before the runs do, and the grower branches on it.
    const bool pure = rows.labels[0] == rows.labels[rows.count - 1];
    const double scale = Impurity<Weight>::scale(node_.weight);
    if (pure) return {node_.weight, true, scale};
    impurity_.open(node_);
    return {node_.weight, false, scale,
            node_.classes == 2 ? impurity_.perfect_gain(node_) : kInfinity};
  }

  void write_leaf(TreeDraft& tree) const {
    for (std::size_t k = 0; k < node_.classes; ++k) {
      tree.classes.push_back(labels_.data()[k]);
      tree.values.push_back(node_.totals[k] / node_.weight);
    }
  }

  void limit(const LeafLimits& limits) {
    node_.least = least_side(limits, kWhole, node_.weight, rows_.count);
    least_rows_ = static_cast<double>(limits.rows);
    if (node_.classes == 1) impurity_.open(node_);  // A blind cut splits a pure node too.
  }

  const Rows& rows() const { return rows_; }
  std::size_t statistics() const { return node_.classes + counted_; }
  const Weight* zeros() const { return zeros_.data(); }
  Weight total(std::size_t statistic) const { return static_cast<Weight>(node_.totals[statistic]); }

  int bucket_shift(std::size_t rows, std::size_t span) const {
    if (span < std::min<std::size_t>(2 * rows, 1024)) return 0;
    return shift_for(span, std::clamp<std::size_t>(rows / 4, 32, 256));
  }

  Rows subset(const Rows& rows, Span<const std::int32_t> picked, Arena& arena) const {
    auto* const starts = arena.take<std::uint32_t>(node_.classes + 1);
    Weight* const weights = arena.take<Weight>(picked.size() + kPadding);
    const auto count = static_cast<std::uint32_t>(picked.size());
    for (std::uint32_t i = 0; i < count; ++i) weights[i] = rows.weights[picked[i]];
    std::uint32_t start = starts[0] = 0;
    for (std::size_t k = 1; k < node_.classes; ++k) {
      const Ints limit = splat<Ints>(static_cast<std::int32_t>(rows.starts[k]));
      for (std::size_t step = kIntLanes; step == kIntLanes; start += step) {
        step = count_lanes(above(limit, load<Ints>(&picked[start])) & first_lanes(count - start));
      }
      starts[k] = start;
    }
    starts[node_.classes] = count;
    return {count, weights, starts};
  }

  void add_up(const Rows& rows, Weight* sums) const {
    for (std::size_t s = 0; s < statistics(); ++s) {
      const Run run = run_of(rows, s);
      sums[s] = std::accumulate(run.weights + run.begin, run.weights + run.end, Weight{0});
    }
  }

  template <std::size_t N>
  void compare(const Rows& rows, const BlockPart<Weight>* parts, const Weight* base) const {
    Thresholds<Weight> thresholds[N];
    const std::int32_t* ranks[N];
    URWALD_UNROLL for (std::size_t p = 0; p < N; ++p) {
      thresholds[p] = Thresholds<Weight>(parts[p].thresholds);
      ranks[p] = parts[p].ranks;
    }
    for (std::size_t s = 0, end = statistics(); s < end; ++s) {
      const Run run = run_of(rows, s);
      Weights sums[N];
      URWALD_UNROLL for (Weights& sum : sums) sum = splat<Weights>(base[s]);
      for (std::size_t i = run.begin; i < run.end; ++i) {
        const Weights weight = splat<Weights>(run.weights[i]);
        URWALD_UNROLL for (std::size_t p = 0; p < N; ++p) {
          sums[p] = add_where(thresholds[p].reached_by(ranks[p][i]), sums[p], weight);
        }
      }
      URWALD_UNROLL for (std::size_t p = 0; p < N; ++p) { store(parts[p].left(s), sums[p]); }
    }
  }

  TaggedRows tag(const Rows& rows, Arena& arena) const {
    if (kWhole ? node_.classes > kMostTaggedClasses : statistics() > kRecordSize)
      return {rows.count};
    if constexpr (kWhole) {
      return tag_by_class({rows.weights, rows.count}, {rows.starts, node_.classes}, arena);
    } else {
      const TaggedRows tagged = tag_by_place(rows.count, arena);
      for (std::size_t i = 0; i < rows.count; i += kDoubleLanes) {
        const Doubles places = lane_numbers<Doubles>() + static_cast<double>(i);
        Doubles amounts[kRecordSize] = {};
        URWALD_UNROLL for (std::size_t s = 0; s < kRecordSize; ++s) {
          if (s >= statistics()) continue;
          const Run run = run_of(rows, s);
          amounts[s] =
              places >= static_cast<double>(run.begin) ? load<Doubles>(run.weights + i) : 0;
          amounts[s] = places < static_cast<double>(run.end) ? amounts[s] : 0;
        }
        store_records(tagged.records + kRecordSize * (i + 1), amounts[0], amounts[1], amounts[2],
                      amounts[3]);
      }
      return tagged;
    }
  }

  template <std::size_t N>
  void sweep(const TaggedRows& rows, const Sorted<Weight>* blocks, const Weight* base) const {
    if constexpr (kWhole) {
      for (std::size_t b = 0; b < N; ++b) {
        sweep_classes(blocks[b], rows.count, node_.classes, counted_, base);
      }
    } else {
      sweep_records<N>(rows, blocks, base, statistics());
    }
  }

  std::size_t least_sifted_rows() const { return kMostComparedRows + 32 * statistics(); }

  void sift(const Rows& rows, const Block<Weight>& block, std::size_t at,
            const Weight* base) const {
    for (std::size_t s = 0; s < statistics(); ++s) {
      const Run run = run_of(rows, s);
      const auto sums =
          sum_at_most<Weight, 1>(block.thresholds[at], block.column->ranks + run.begin,
                                 {run.weights + run.begin}, run.end - run.begin);
      block.left(s)[at] = base[s] + sums[0];
    }
  }

  template <std::size_t N>
  void scatter(const Rows& rows, const Block<Weight>* const* blocks, const Weight* base,
               Arena& arena) const {
    // Rows that follow each other into one bucket must wait for each other, and many columns have a
    // value that most rows share. So the rows of a large node take turns at several histograms.
    const std::uint32_t copies = rows.count > 256 * statistics() ? 4 : 1;
    const Arena::Scope scope(arena);
    alignas(kCacheLine) std::uint32_t buckets[N][kScatterChunk];
    Weight* histograms[N];
    for (std::size_t b = 0; b < N; ++b) {
      const std::size_t size = statistics() * copies * blocks[b]->stride;
      std::fill_n(histograms[b] = arena.take<Weight>(size), size, 0);
    }
    for (std::size_t s = 0; s < statistics(); ++s) {
      const Run run = run_of(rows, s);
      Weight* own[N];
      URWALD_UNROLL for (std::size_t b = 0; b < N; ++b) {
        own[b] = histograms[b] + s * copies * blocks[b]->stride;
      }
      for (std::size_t first = run.begin; first < run.end; first += kScatterChunk) {
        const std::size_t count = std::min(kScatterChunk, run.end - first);
        for (std::size_t b = 0; b < N; ++b) {
          number_buckets<0>(*blocks[b], first, count, copies, buckets[b]);
        }
        for (std::size_t i = 0; i < count; ++i) {
          const Weight weight = run.weights[first + i];
          URWALD_UNROLL for (std::size_t b = 0; b < N; ++b) own[b][buckets[b][i]] += weight;
        }
      }
    }
    for (std::size_t b = 0; b < N; ++b) {
      for (std::size_t s = 0; s < statistics(); ++s) {
        cumulate(histograms[b] + s * copies * blocks[b]->stride, copies, base[s], *blocks[b], s);
      }
    }
  }

  /// Fills in the block's gains and returns their maximum by lane.
  [[gnu::always_inline]] Doubles score(const Block<Weight>& block) const {
    const ClassSums<Weight> sums{block.left(0), block.stride};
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
    const ClassSums<Weight> sums{block.left(0), block.stride};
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

  /// The rows that add up to one statistic: a class, or last, all rows with a weight of 1.
  struct Run {
    const Weight* weights;
    std::size_t begin;
    std::size_t end;
  };

  Run run_of(const Rows& rows, std::size_t statistic) const {
    if (statistic == node_.classes) return {ones_.data(), 0, rows.count};
    return {rows.weights, rows.starts[statistic], rows.starts[statistic + 1]};
  }

  /// Finds where each class starts, and what it weighs.
  void find_runs(const NodeRows& rows) {
    const std::size_t count = rows.count;
    std::size_t classes = 0;
    Words earlier{};  // Adds up to the draws before the vector at hand.
    for (std::size_t i = 0; i < count; i += kIntLanes) {
      const Ints labels = load<Ints>(rows.labels + i);
      const LaneBits followed = first_lanes(count - i - 1);
      const LaneBits ends =
          (above(load<Ints>(rows.labels + i + 1), labels) | ~followed) & first_lanes(count - i);
      const Words draws = kWhole ? load<Words>(rows.draws + i) : Words{};
      if (ends != 0) {
        const Compress pick(ends);
        pick(labels, labels_.data() + classes);
        pick(lane_numbers<Ints>() + static_cast<int>(i + 1), starts_.data() + 1 + classes);
        pick(Ints(running_sum(draws) + fold<Fold::sum>(earlier)), passed_.data() + 1 + classes);
        classes += count_lanes(ends);
      }
      earlier += draws;
    }
    node_.classes = classes;
    double* const totals = totals_.data();
    if constexpr (kWhole) {
      rows_ = {count, rows.draws, starts_.data()};
      const std::int32_t* const passed = passed_.data();
      for (std::size_t k = 0; k < classes; ++k) totals[k] = passed[k + 1] - passed[k];
      node_.weight = passed[classes];
    } else {
      rows_ = {count, weights_.reserve(count), starts_.data()};
      for (std::size_t i = 0; i < count; i += kDoubleLanes) {
        store(weights_.data() + i, joined(rows.weights, i));
      }
      for (std::size_t k = 0; k < classes; ++k) {
        totals[k] = std::accumulate(rows_.weights + rows_.starts[k],
                                    rows_.weights + rows_.starts[k + 1], 0.0);
      }
      node_.weight = std::accumulate(totals, totals + classes, 0.0);
    }
  }

  /// From the copies of a histogram to a block's sums of one statistic.
  static void cumulate(const Weight* histogram, std::size_t copies, Weight base,
                       const Block<Weight>& block, std::size_t statistic) {
    Weight* const left = block.left(statistic);
    const std::size_t stride = block.stride;
    const std::size_t size = padded(block.size);
    left[-1] = base;
    Weights carry = splat<Weights>(base);
    for (std::size_t i = 0; i < size; i += kLanes<Weights>) {
      Weights sums = load<Weights>(histogram + i);
      for (std::size_t c = 1; c < copies; ++c) sums += load<Weights>(histogram + c * stride + i);
      if constexpr (kWhole) {
        sums = running_sum(sums);
        store(left + i, sums + carry);
        carry += shuffled<Last>(sums, sums);
      } else {
        URWALD_UNROLL for (std::size_t j = 0; j < kDoubleLanes; ++j) left[i + j] = base += sums[j];
      }
    }
  }

  Doubles row_slack(ClassSums<Weight> sums, std::ptrdiff_t least, std::ptrdiff_t most) const {
    return slack(sums.of(node_.classes, least), sums.of(node_.classes, most),
                 node_.totals[node_.classes], least_rows_);
  }

  Buffer<std::uint32_t> starts_;
  Buffer<std::int32_t> labels_;
  Buffer<std::int32_t> passed_;  ///< The draws before each class.
  Buffer<double> totals_;
  std::vector<Weight> zeros_;
  std::vector<Weight> ones_;
  Buffer<double> weights_;
  bool counted_;  ///< Whether leaves need more than one row, so that rows have to be counted.
  Impurity<Weight> impurity_;
  ClassNode node_{};
  Rows rows_{};
  double least_rows_ = 1;
};
