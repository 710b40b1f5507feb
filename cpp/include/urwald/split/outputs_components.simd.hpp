// The components of a node's rows, an octet of them at a time: each lane is one component. They are
// weighted and centred, so the two sides of a cut have opposite sums L and -L, and the cut lowers
// the sum of squares by |L|² W / (w_left w_right).

class NodeComponents {
 public:
  NodeComponents(const Dataset& data, const OutputsLayout& layout)
      : data_(data), layout_(layout), width_(layout.factors.size()), factors_(layout.factors) {
    factors_.resize((width_ + kOctet - 1) / kOctet * kOctet);
    means_.resize(factors_.size());
  }

  void open(const NodeRows& rows, const double* weights, double weight) {
    rows_ = rows;
    weights_ = weights;
    weight_ = weight;
    octets_ = 0;
    values_.reserve(factors_.size() * rows.count);
    if (data_.schema.task == Task::regression) {
      read(data_.values);
    } else {
      read(Span<const std::int32_t>(layout_.indicators));
    }
  }

  bool vary() const { return octets_ > 0; }
  double spread() const { return spread_; }  ///< The sum of squares.
  Span<const double> mean_targets() const { return {means_.data(), width_}; }

  /// |L|² of the cut that follows each group, until the next call. A cut is summed from its lighter
  /// side, which rounding harms least: that is the left before `middle`.
  double* scan(const RankGroups& groups, std::size_t middle, const Worker& worker) {
    const std::size_t size = (groups.size + kOctet - 1) / kOctet * kOctet;
    double* const squares = cleared(squares_, size);
    for (std::size_t octet = 0; octet < octets_; ++octet) {
      scatter(octet, groups.of_row.data(), cleared(sums_, size * kOctet));
      OrderedSum left;
      for (std::size_t first = 0; first < middle; first += kDoubleLanes) {
        sweep<true>(left, first, middle);
      }
      OrderedSum right;
      for (std::size_t end = size; end > middle; end -= kDoubleLanes) {
        sweep<false>(right, end - kDoubleLanes, middle);
      }
      if (rows_.count > kRowsBetweenPolls) worker.poll();
    }
    return squares;
  }

  /// |L|² of a column's only cut, which needs the rows of the lighter side alone.
  double scan_one_cut(const RankColumn& column, bool left_is_lighter) {
    const std::int32_t* const ranks = column.ranks;
    const std::int32_t cut = column.low;
    std::uint32_t* const chosen = chosen_.reserve(rows_.count);
    std::size_t count = 0;
    for (std::uint32_t i = 0, rows = rows_.count; i < rows; ++i) {
      chosen[count] = i;
      count += (ranks[i] <= cut) == left_is_lighter ? 1 : 0;
    }
    OrderedSum squares;
    for (std::size_t octet = 0; octet < octets_; ++octet) {
      OrderedSum side;
      for (std::size_t i = 0; i < count; ++i) {
        URWALD_UNROLL for (std::size_t p = 0; p < kParts; ++p) {
          side.parts[p] += part(values_, octet * rows_.count + chosen[i], p);
        }
      }
      URWALD_UNROLL for (std::size_t p = 0; p < kParts; ++p) {
        squares.parts[p] += side.parts[p] * side.parts[p];
      }
    }
    return squares.total();
  }

 private:
  static constexpr std::size_t kParts = OrderedSum::kParts;

  static double* at(const Buffer<double>& octets, std::size_t i, std::size_t p) {
    return octets.data() + i * kOctet + p * kDoubleLanes;
  }
  static Doubles part(const Buffer<double>& octets, std::size_t i, std::size_t p) {
    return load<Doubles>(at(octets, i, p));
  }
  static double* cleared(Buffer<double>& buffer, std::size_t count) {
    double* const first = buffer.reserve(count);
    for (std::size_t i = 0; i < count; i += kDoubleLanes) store(first + i, Doubles{});
    return first;
  }

  /// Lanes past a row's end hold the next row, which their factor of 0 removes.
  template <class T>
  static Doubles lanes_at(Span<const T> all, std::size_t first) {
    if (first + kDoubleLanes <= all.size()) return as_doubles(all.data() + first);
    T rest[kDoubleLanes] = {};
    for (std::size_t i = first; i < all.size(); ++i) rest[i - first] = all[i];
    return as_doubles(rest);
  }

  /// Measures from the heaviest row, which keeps a large common offset out of the sums, and leaves
  /// out the octets that are the same in every row.
  template <class T>
  void read(Span<const T> all) {
    const std::size_t count = rows_.count;
    const std::uint32_t* const ids = rows_.ids;
    const double* const weights = weights_;
    const std::size_t width = width_;
    const std::size_t heaviest = ids[std::max_element(weights, weights + count) - weights];
    OrderedSum spread;
    for (std::size_t first = 0; first < width; first += kOctet) {
      Doubles largest{};
      for (std::size_t p = 0; p < kParts; ++p) {
        const std::size_t lane = first + p * kDoubleLanes;
        const Doubles origin = lanes_at(all, heaviest * width + lane);
        const auto factors = load<Doubles>(&factors_[lane]);
        double* const to = at(values_, octets_ * count, p);
        Doubles sum{};
        for (std::size_t i = 0; i < count; ++i) {
          const Doubles value = (lanes_at(all, ids[i] * width + lane) - origin) * factors;
          largest = lane_max(largest, abs(value));
          sum += weights[i] * value;
          store(to + i * kOctet, value);
        }
        const Doubles mean = sum / weight_;
        store(&means_[lane], origin + mean);
        for (std::size_t i = 0; i < count; ++i) {
          const Doubles centred = load<Doubles>(to + i * kOctet) - mean;
          spread.parts[p] += weights[i] * centred * centred;
          store(to + i * kOctet, weights[i] * centred);
        }
      }
      if (fold<Fold::max>(largest) > 0) ++octets_;
    }
    spread_ = spread.total();
  }

  void scatter(std::size_t octet, const std::int32_t* group, double* sums) const {
    const double* const values = at(values_, octet * rows_.count, 0);
    for (std::size_t i = 0, count = rows_.count; i < count; ++i) {
      double* const to = sums + group[i] * kOctet;
      URWALD_UNROLL for (std::size_t lane = 0; lane < kOctet; lane += kDoubleLanes) {
        store(to + lane, load<Doubles>(to + lane) + load<Doubles>(values + i * kOctet + lane));
      }
    }
  }

  /// Moves a vector's worth of groups to one side, and gives the cuts of that side their squares.
  template <bool kLeft>
  [[gnu::always_inline]] void sweep(OrderedSum& side, std::size_t first, std::size_t middle) const {
    Doubles terms[kOctet];
    URWALD_UNROLL for (std::size_t step = 0; step < kDoubleLanes; ++step) {
      const std::size_t g = kLeft ? step : kDoubleLanes - 1 - step;
      URWALD_UNROLL for (std::size_t p = 0; p < kParts; ++p) {
        const Doubles before = side.parts[p];
        const Doubles after = side.parts[p] += part(sums_, first + g, p);
        terms[g * kParts + p] = kLeft ? after * after : before * before;
      }
    }
    // Adding neighbours leaves each cut's total in its lane, and rounds alike at every width.
    URWALD_UNROLL for (std::size_t from = 0; from + 2 < 2 * kOctet; from += 2) {
      const Doubles a = terms[from % kOctet];
      const Doubles b = terms[from % kOctet + 1];
      terms[from / 2] = shuffled<Alternate<0>>(a, b) + shuffled<Alternate<1>>(a, b);
    }
    const Doubles total = terms[kOctet - 2];
    const Doubles past =
        lane_numbers<Doubles>() + (static_cast<double>(first) - static_cast<double>(middle));
    double* const to = squares_.data() + first;
    store(to, load<Doubles>(to) + (kLeft ? (past < 0 ? total : 0) : (past < 0 ? 0 : total)));
  }

  const Dataset& data_;
  const OutputsLayout& layout_;
  std::size_t width_;
  std::vector<double> factors_;  ///< In whole octets.
  std::vector<double> means_;
  NodeRows rows_;
  const double* weights_ = nullptr;
  double weight_ = 0;
  double spread_ = 0;
  std::size_t octets_ = 0;
  Buffer<double> values_;   ///< By octet and row.
  Buffer<double> sums_;     ///< Of one octet, by group.
  Buffer<double> squares_;  ///< By cut.
  Buffer<std::uint32_t> chosen_;
};
