/// What each row of a node adds to one channel.
struct Addend {
  std::size_t channel;
  const double* values;
};

/// `weights` has room for the padding.
inline void read_weights(const NodeRows& rows, double* weights) {
  if (rows.draws != nullptr) {
    for (std::size_t i = 0; i < rows.count; i += kDoubleLanes) {
      store(weights + i, as_doubles(rows.draws + i));
    }
  } else {
    for (std::size_t i = 0; i < rows.count; ++i) weights[i] = rows.weights[i];
  }
}

/// A node's rows in the form in which the general search adds them up, and their sums.
class SummedNode {
 public:
  explicit SummedNode(const SplitProblem& problem)
      : problem_(problem),
        classes_(problem.data),
        own_(problem.objective.width),
        origins_(own_.size()) {
    std::iota(own_.begin(), own_.end(), 0);
    own_ends_[1] = own_.size();
    sums_.resize(kFirstStatistic +
                 (by_class() ? problem.data.schema.total_classes() : own_.size()));
  }

  void open(const NodeRows& rows) {
    rows_ = rows;
    read_weights(rows, values_.reserve((own_.size() + kOtherArrays) * padded(rows.count)));
    addends_.clear();
    counted_ = false;
    spread_ = 0;
    sums_[kCountChannel] = static_cast<double>(rows.count);
    by_class() ? open_classes() : open_statistics();
    if (guided()) open_guide();
  }

  /// Makes the count of rows one of the addends.
  void count_rows() {
    if (std::exchange(counted_, true)) return;
    std::fill_n(array(kOnes), rows_.count, 1);
    addends_.push_back({kCountChannel, array(kOnes)});
  }

  const NodeRows& rows() const { return rows_; }
  const double* weights() const { return values_.data(); }
  double weight() const { return sums_[kWeightChannel]; }
  bool pure() const { return pure_; }
  double spread() const { return spread_; }  ///< The sum of squares of centred statistics.

  /// If so, the statistics are the classes(), and neither they nor the weight are addends.
  bool by_class() const { return own_.empty(); }
  const PresentClasses& classes() const { return classes_; }
  Span<const Addend> addends() const { return addends_; }

  NodeSums sums() const {
    if (by_class()) return {sums_.data(), classes_.labels(), classes_.starts()};
    return {sums_.data(), own_, own_ends_, origins_.data()};
  }

  /// If so, a last channel sums the target less origin(), for the monotonic constraints.
  bool guided() const { return !problem_.monotonic.empty() && problem_.objective.leaf_width == 0; }
  double origin() const { return problem_.classifies() ? 0 : target(0, 0); }
  std::size_t channels() const {
    return kFirstStatistic + sums().statistics.size() + (guided() ? 1 : 0);
  }

  /// The node's classes, whatever the statistics are.
  const PresentClasses& tally_classes() {
    if (!by_class()) classes_.open(rows_, weights());
    return classes_;
  }

  /// Measured from one of the targets, which keeps a large common offset out of the sum.
  double mean_target(std::size_t output) const {
    const double first = target(0, output);
    double sum = 0;
    for (std::size_t i = 1; i < rows_.count; ++i) sum += weights()[i] * (target(i, output) - first);
    return first + sum / weight();
  }

 private:
  enum Array : std::uint8_t { kWeights, kOnes, kGuide, kOtherArrays };

  double* array(std::size_t index) const { return values_.data() + index * padded(rows_.count); }

  double target(std::size_t i, std::size_t output) const {
    if (problem_.classifies()) return rows_.labels[i];
    return problem_.data.values[rows_.ids[i] * problem_.outputs() + output];
  }

  void open_classes() {
    classes_.open(rows_, weights());
    const double* const totals = classes_.weights();
    std::copy_n(totals, classes_.labels().size(), &sums_[kFirstStatistic]);
    sums_[kWeightChannel] = std::accumulate(totals, totals + classes_.starts()[1], 0.);
    pure_ = classes_.pure();
  }

  void open_statistics() {
    const std::size_t count = rows_.count;
    const std::size_t width = own_.size();
    const double* const w = weights();
    const std::uint32_t* const ids = rows_.ids;
    const Origin from = problem_.objective.origin;
    sums_[kWeightChannel] = sum_of(w, count);
    addends_.push_back({kWeightChannel, w});
    pure_ = true;
    for (std::size_t s = 0; s < width; ++s) {
      const double* const by_row = problem_.objective.statistics.data() + s;
      double* const values = array(kOtherArrays + s);
      for (std::size_t i = 0; i < count; ++i) values[i] = by_row[ids[i] * width];
      pure_ = pure_ && std::equal(values + 1, values + count, values);
      if (from == Origin::least) origins_[s] = *std::min_element(values, values + count);
      const double origin = from == Origin::mean ? values[0] : origins_[s];
      for (std::size_t i = 0; i < count; i += kDoubleLanes) {
        store(values + i, load<Doubles>(w + i) * (load<Doubles>(values + i) - origin));
      }
      const double sum = sum_of(values, count);
      sums_[kFirstStatistic + s] = from == Origin::mean ? centre(values, sum) : sum;
      addends_.push_back({kFirstStatistic + s, values});
    }
  }

  /// Returns what rounding leaves of the sum.
  double centre(double* values, double sum) {
    const double mean = sum / weight();
    double rest = 0;
    double squares = 0;
    for (std::size_t i = 0; i < rows_.count; ++i) {
      rest += values[i] -= weights()[i] * mean;
      squares += values[i] * (values[i] / weights()[i]);
    }
    spread_ += squares / static_cast<double>(own_.size());
    return rest;
  }

  void open_guide() {
    double* const guide = array(kGuide);
    const double from = origin();
    for (std::size_t i = 0; i < rows_.count; ++i) guide[i] = weights()[i] * (target(i, 0) - from);
    addends_.push_back({channels() - 1, guide});
  }

  const SplitProblem& problem_;
  NodeRows rows_;
  PresentClasses classes_;
  std::vector<std::uint32_t> own_;  ///< 0, 1, ... for each statistic of the criterion's own.
  std::vector<double> origins_;
  std::uint32_t own_ends_[2] = {};
  std::vector<double> sums_;
  std::vector<Addend> addends_;
  Buffer<double> values_;
  double spread_ = 0;
  bool pure_ = false;
  bool counted_ = false;
};
