/// A sum that rounds alike at every vector width.
inline double sum_of(const double* values, std::size_t count) {
  std::size_t i = 0;
  double sum = 0;
  if (count >= 2 * kOrderedLanes) {
    OrderedSum lanes;
    for (; i + kOrderedLanes <= count; i += kOrderedLanes) {
      URWALD_UNROLL for (std::size_t p = 0; p < OrderedSum::kParts; ++p) {
        lanes.parts[p] += load<Doubles>(values + i + p * kDoubleLanes);
      }
    }
    sum = lanes.total();
  }
  for (; i < count; ++i) sum += values[i];
  return sum;
}

inline void write_class(TreeDraft& tree, std::size_t label, double value) {
  if (value == 0) return;
  tree.classes.push_back(label);
  tree.values.push_back(value);
}

/// The classes that a node holds, of all outputs, numbered from 0 in ascending order.
class PresentClasses {
 public:
  explicit PresentClasses(const Dataset& data)
      : data_(data), starts_(data.schema.outputs.size() + 1) {
    const std::size_t classes = data.schema.total_classes();
    labels_.resize(classes);
    weights_.resize(classes);
    first_rows_.resize(classes + 1);
    if (outputs() > 1) numbers_by_label_.assign(classes, kAbsent);
  }

  void open(const NodeRows& rows, const double* row_weights) {
    rows_ = rows.count;
    numbers_.reserve(outputs() * rows_);
    open_first(rows, row_weights);
    std::uint32_t first_label = 0;
    for (std::size_t output = 1; output < outputs(); ++output) {
      first_label += data_.schema.outputs[output - 1].classes.size();
      open_other(rows, row_weights, output, first_label);
    }
  }

  std::size_t outputs() const { return starts_.size() - 1; }
  bool pure() const { return starts_.back() == outputs(); }

  Span<const std::uint32_t> labels() const { return {labels_.data(), starts_.back()}; }
  const double* weights() const { return weights_.data(); }

  /// The number of each output's first class, and then the number of classes.
  Span<const std::uint32_t> starts() const { return starts_; }

  /// The number of each row's class.
  const std::uint32_t* numbers(std::size_t output) const {
    return numbers_.data() + output * rows_;
  }

  /// Where the rows of each class of the first output start, and then the number of rows.
  const std::uint32_t* first_rows() const { return first_rows_.data(); }

  /// Writes the leaf that gives each class its share of its output.
  void write_shares(TreeDraft& tree) const {
    for (std::size_t output = 0; output < outputs(); ++output) {
      const std::size_t start = starts_[output];
      const std::size_t end = starts_[output + 1];
      const double weight = std::accumulate(weights() + start, weights() + end, 0.);
      for (std::size_t k = start; k < end; ++k) write_class(tree, labels_[k], weights_[k] / weight);
    }
  }

 private:
  static constexpr std::uint32_t kAbsent = ~std::uint32_t{0};

  void open_first(const NodeRows& rows, const double* row_weights) {
    std::uint32_t* const numbers = numbers_.data();
    std::uint32_t size = 0;
    const std::int32_t* const labels = rows.labels;
    const std::size_t count = rows.count;
    for (std::size_t first = 0, end = 0; first < count; first = end, ++size) {
      constexpr std::size_t kLeap = 16;
      const std::int32_t label = labels[first];
      while (end + kLeap < count && labels[end + kLeap] == label) end += kLeap;
      while (end < count && labels[end] == label) ++end;
      for (std::size_t i = first; i < end; i += kIntLanes) store(numbers + i, splat<Words>(size));
      first_rows_[size] = first;
      labels_[size] = label;
      weights_[size] = sum_of(row_weights + first, end - first);
    }
    first_rows_[size] = rows.count;
    starts_[1] = size;
  }

  void open_other(const NodeRows& rows, const double* row_weights, std::size_t output,
                  std::uint32_t first_label) {
    std::uint32_t* const numbers = numbers_.data() + output * rows_;
    const std::uint32_t start = starts_[output];
    std::uint32_t end = start;
    for (std::size_t i = 0; i < rows.count; ++i) {
      const std::uint32_t label = first_label + data_.labels[rows.ids[i] * outputs() + output];
      numbers[i] = label;
      if (numbers_by_label_[label] == kAbsent) labels_[end++] = label;
      numbers_by_label_[label] = 0;
    }
    std::sort(labels_.data() + start, labels_.data() + end);
    for (std::uint32_t k = start; k < end; ++k) {
      numbers_by_label_[labels_[k]] = k;
      weights_[k] = 0;
    }
    for (std::size_t i = 0; i < rows.count; ++i) {
      numbers[i] = numbers_by_label_[numbers[i]];
      weights_[numbers[i]] += row_weights[i];
    }
    for (std::uint32_t k = start; k < end; ++k) numbers_by_label_[labels_[k]] = kAbsent;
    starts_[output + 1] = end;
  }

  const Dataset& data_;
  std::size_t rows_ = 0;
  std::vector<std::uint32_t> starts_;
  std::vector<std::uint32_t> labels_;
  std::vector<double> weights_;
  std::vector<std::uint32_t> first_rows_;
  std::vector<std::uint32_t> numbers_by_label_;
  Buffer<std::uint32_t> numbers_;
};
