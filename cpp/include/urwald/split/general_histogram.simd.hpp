// The sums of a node's rows by group of equal rank, in the order in which a sweep reads them.
//
// Consecutive groups fill a page. A page is dealt into eight runs of consecutive groups, and each
// lane of an octet follows one run. Adding up is then plain vector addition, and rounds alike at
// every vector width.

/// Some consecutive groups, in the order in which they cross over to the left.
struct GroupSlice {
  std::size_t first;
  std::size_t size;
  bool missing_left;  ///< The last group, that of the gaps, then comes first.
};

class GroupHistogram {
 public:
  explicit GroupHistogram(const SummedNode& node) : node_(node) {}

  /// Rows before the slice join its first group, and rows after it take the place that follows it.
  void fill(const RankColumn& column, const RankGroups& groups, const GroupSlice& slice) {
    // Rows that follow each other into one place wait for each other, unless there are copies.
    constexpr std::size_t kCopies = 4;
    constexpr std::size_t kMostCopiedSums = 1024;
    size_ = (slice.size + kOctet) / kOctet * kOctet;
    const std::size_t most = std::min(node_.rows().count, kMostCopiedSums);
    copies_ = groups.by_offset && size_ * planes() <= most ? kCopies : 1;
    stride_ = copies_ * size_;
    const auto first = static_cast<std::int32_t>(slice.first - (slice.missing_left ? 1 : 0));
    place_rows(groups, slice, first);
    if (groups.by_offset) {
      name_by_offset(column.low + first, slice);
    } else {
      name_by_rows(column, groups, slice, first);
    }
    sums_.reserve(planes() * stride_);
    add_addends();
    if (node_.by_class()) add_classes();
    if (copies_ > 1) merge_copies();
  }

  std::size_t pages() const { return (size_ + kPage - 1) / kPage; }
  std::size_t places(std::size_t page) const { return std::min(kPage, size_ - page * kPage); }

  /// One for each of the node's addends, and then for each of its classes.
  std::size_t planes() const {
    return node_.addends().size() + (node_.by_class() ? node_.classes().labels().size() : 0);
  }
  std::size_t channel(std::size_t plane) const {
    const Span<const Addend> addends = node_.addends();
    return plane < addends.size() ? addends[plane].channel
                                  : kFirstStatistic + plane - addends.size();
  }

  double* sums(std::size_t plane, std::size_t page = 0) const {
    return sums_.data() + plane * stride_ + page * kPage;
  }

  /// Of the cut that follows each place; negative if there is none.
  const std::int32_t* ranks(std::size_t page) const { return ranks_.data() + page * kPage; }

 private:
  static constexpr auto kPageSize = static_cast<std::int32_t>(kPage);
  static constexpr auto kRuns = static_cast<std::int32_t>(kOctet);

  std::int32_t last_page() const { return static_cast<std::int32_t>((pages() - 1) * kPage); }
  std::int32_t steps(std::size_t page) const {
    return static_cast<std::int32_t>(places(page)) / kRuns;
  }

  void place_rows(const RankGroups& groups, const GroupSlice& slice, std::int32_t first) {
    const std::size_t rows = node_.rows().count;
    const auto gaps = static_cast<std::int32_t>(slice.missing_left ? groups.size - 1 : groups.size);
    const auto beyond = splat<Ints>(static_cast<std::int32_t>(slice.size));
    const Ints copy = (lane_numbers<Ints>() & static_cast<std::int32_t>(copies_ - 1)) *
                      static_cast<std::int32_t>(size_);
    const std::int32_t last = last_page();
    const auto last_steps = splat<Ints>(steps(pages() - 1));
    const std::int32_t* const of_row = groups.of_row.data();
    std::int32_t* const places = places_.reserve(rows);
    for (std::size_t i = 0; i < rows; i += kIntLanes) {
      const Ints of = load<Ints>(of_row + i);
      const Ints group =
          of == gaps ? 0 : lane_min(lane_max(of, splat<Ints>(first)) - first, beyond);
      const Ints run_length = group >= last ? last_steps : kPageSize / kRuns;
      Ints step = group & (kPageSize - 1);
      Ints place = group - step + copy;
      URWALD_UNROLL for (int runs = kRuns / 2; runs > 0; runs /= 2) {  // Divides by the length.
        const auto later = step >= runs * run_length;
        place = later ? place + runs : place;
        step = later ? step - runs * run_length : step;
      }
      store(places + i, place + step * kRuns);
    }
  }

  void name_by_offset(std::int32_t lowest, const GroupSlice& slice) {
    std::int32_t* const cuts = ranks_.reserve(size_);
    const auto size = static_cast<std::int32_t>(slice.size);
    for (std::size_t page = 0; page < pages(); ++page) {
      const std::int32_t run_length = steps(page);
      const auto first = static_cast<std::int32_t>(page * kPage);
      for (std::int32_t run = 0; run < kRuns; run += kDoubleLanes) {
        HalfInts group = (lane_numbers<HalfInts>() + run) * run_length + first;
        for (std::int32_t step = 0; step < run_length; ++step, group += 1) {
          store(cuts + first + step * kRuns + run, group < size ? group + lowest : -1);
        }
      }
    }
  }

  void name_by_rows(const RankColumn& column, const RankGroups& groups, const GroupSlice& slice,
                    std::int32_t first) {
    const std::size_t rows = node_.rows().count;
    const std::int32_t* const ranks = column.ranks;
    const std::int32_t* const places = places_.data();
    std::int32_t* const cuts = ranks_.reserve(size_);
    for (std::size_t i = 0; i < size_; i += kIntLanes) store(cuts + i, splat<Ints>(-1));
    for (std::size_t i = 0; i < rows; ++i) cuts[places[i]] = ranks[i];
    const std::int32_t beyond = static_cast<std::int32_t>(slice.size) - last_page();
    const std::int32_t run_length = steps(pages() - 1);
    cuts[last_page() + beyond % run_length * kRuns + beyond / run_length] = -1;
    if (slice.first == 0) return;
    // Other rows have joined the first group.
    const std::int32_t* const of_row = groups.of_row.data();
    const std::size_t row = std::find(of_row, of_row + rows, first) - of_row;
    cuts[0] = row < rows ? ranks[row] : -1;
    // Empty groups can follow the highest rank, whose cut would leave nothing on the right.
    if (slice.missing_left) std::replace(cuts, cuts + size_, column.high, -1);
  }

  /// Clearing planes just before their use also brings them into the cache.
  double* cleared(std::size_t plane, std::size_t count) const {
    double* const first = sums(plane);
    const std::size_t size = count * stride_;
    for (std::size_t i = 0; i < size; i += kDoubleLanes) store(first + i, Doubles{});
    return first;
  }

  void add_addends() const {
    const std::size_t rows = node_.rows().count;
    const std::int32_t* const places = places_.data();
    for (std::size_t plane = 0; plane < node_.addends().size(); ++plane) {
      double* const to = cleared(plane, 1);
      const double* const values = node_.addends()[plane].values;
      URWALD_PRAGMA(GCC unroll 4)
      for (std::size_t i = 0; i < rows; ++i) to[places[i]] += values[i];
    }
  }

  void add_classes() const {
    const std::size_t rows = node_.rows().count;
    const std::int32_t* const places = places_.data();
    double* const to = cleared(node_.addends().size(), node_.classes().labels().size());
    const std::size_t stride = stride_;
    const double* const weights = node_.weights();
    for (std::size_t output = 0; output < node_.classes().outputs(); ++output) {
      const std::uint32_t* const numbers = node_.classes().numbers(output);
      for (std::size_t i = 0; i < rows; ++i) to[numbers[i] * stride + places[i]] += weights[i];
    }
  }

  void merge_copies() const {
    for (std::size_t plane = 0; plane < planes(); ++plane) {
      double* const first = sums(plane);
      for (std::size_t i = 0; i < size_; i += kDoubleLanes) {
        auto sum = load<Doubles>(first + i);
        for (std::size_t at = i + size_; at < stride_; at += size_)
          sum += load<Doubles>(first + at);
        store(first + i, sum);
      }
    }
  }

  const SummedNode& node_;
  std::size_t size_ = 0;  ///< Places: one more than the groups, in whole octets.
  std::size_t copies_ = 1;
  std::size_t stride_ = 0;
  Buffer<std::int32_t> places_;  ///< By row.
  Buffer<std::int32_t> ranks_;
  Buffer<double> sums_;
};
