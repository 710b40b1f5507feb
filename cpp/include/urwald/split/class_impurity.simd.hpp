// The gains of Gini impurity and entropy, and their bounds inside a bucket. With class weights T in
// the node, L on the left and R on the right, W, W_L and W_R are their sums over the classes.

struct ClassNode {
  const double* totals;
  std::size_t classes;
  double weight;
  double least;  ///< The weight that each side needs.
};

/// L by class and threshold.
template <class Weight>
struct ClassSums {
  const Weight* left;
  std::size_t stride;

  Doubles of(std::size_t k, std::ptrdiff_t i) const { return as_doubles(left + k * stride + i); }

  Doubles weight(std::size_t classes, std::ptrdiff_t i) const {
    if (classes == 2) return of(0, i) + of(1, i);
    Doubles sum = of(0, i);
    for (std::size_t k = 1; k < classes; ++k) sum += of(k, i);
    return sum;
  }
};

/// gain = sum over classes of (L W - T W_L)^2 / (W W_L W_R)
template <class Weight>
class GiniImpurity {
 public:
  explicit GiniImpurity(std::size_t /*most_rows*/) {}
  static double scale(double weight) { return 0.01 * weight; }
  void open(const ClassNode& /*node*/) {}

  /// Of separating a node's two classes.
  static double perfect_gain(const ClassNode& node) {
    return 2 * node.totals[0] * node.totals[1] / node.weight;
  }

  Doubles gain(const ClassNode& node, ClassSums<Weight> sums, std::ptrdiff_t i,
               Doubles left) const {
    Doubles squares = square(node, 0, sums.of(0, i), left);
    if (node.classes == 2) return (squares + squares) / product(node, left);
    for (std::size_t k = 1; k < node.classes; ++k) squares += square(node, k, sums.of(k, i), left);
    return squares / product(node, left);
  }

  /// Each class's term is convex, so it is greatest if the class comes first or last in the bucket.
  Doubles bound(const ClassNode& node, ClassSums<Weight> sums, std::ptrdiff_t i, Doubles before,
                Doubles after) const {
    const Doubles least = product(node, splat<Doubles>(node.least));
    Doubles bound{};
    for (std::size_t k = node.classes == 2 ? 1 : 0; k < node.classes; ++k) {
      const Doubles none = sums.of(k, i - 1);
      const Doubles all = sums.of(k, i);
      const Doubles first = before + (all - none);
      const Doubles last = after - (all - none);
      bound += lane_max(square(node, k, all, first) / lane_max(product(node, first), least),
                        square(node, k, none, last) / lane_max(product(node, last), least));
    }
    return node.classes == 2 ? bound + bound : bound;
  }

 private:
  static Doubles square(const ClassNode& node, std::size_t k, Doubles of_class, Doubles left) {
    const Doubles excess = of_class * node.weight - node.totals[k] * left;
    return excess * excess;
  }

  static Doubles product(const ClassNode& node, Doubles left) {
    return node.weight * left * (node.weight - left);
  }
};

/// gain = loss(T) - loss(L) - loss(R), where loss(L) = f(W_L) - sum over classes of f(L), and
/// f(x) = x log2(x).
template <class Weight>
class EntropyImpurity {
 public:
  explicit EntropyImpurity(std::size_t most_rows) {
    if (!std::is_integral_v<Weight>) return;
    table_.resize(padded(std::min<std::size_t>(2 * most_rows, 1 << 14)));
    for (std::size_t i = 0; i < table_.size(); i += kDoubleLanes) {
      store(&table_[i], computed(lane_numbers<Doubles>() + static_cast<double>(i)));
    }
  }

  static double scale(double weight) { return 10 * weight; }

  void open(const ClassNode& node) {
    tabled_ = node.weight < static_cast<double>(table_.size());
    loss_ = f(splat<Doubles>(node.weight))[0];
    for (std::size_t k = 0; k < node.classes; ++k) loss_ -= f(splat<Doubles>(node.totals[k]))[0];
  }

  double perfect_gain(const ClassNode& /*node*/) const { return loss_; }

  Doubles gain(const ClassNode& node, ClassSums<Weight> sums, std::ptrdiff_t i,
               Doubles left) const {
    return saved(node, sums, i, left, i, left);
  }

  Doubles bound(const ClassNode& node, ClassSums<Weight> sums, std::ptrdiff_t i, Doubles before,
                Doubles after) const {
    // No row lowers a side's loss, so no cut does better than leaving the bucket out.
    if (node.classes != 2) return saved(node, sums, i - 1, before, i, after);
    // The gain is convex, so it is greatest if one class comes first in the bucket.
    return lane_max(two_classes(node, sums.of(0, i), sums.of(1, i - 1)),
                    two_classes(node, sums.of(0, i - 1), sums.of(1, i)));
  }

 private:
  /// The node's loss less those of the rows left of threshold i and right of threshold j.
  Doubles saved(const ClassNode& node, ClassSums<Weight> sums, std::ptrdiff_t i, Doubles left_of_i,
                std::ptrdiff_t j, Doubles left_of_j) const {
    Doubles gain = loss_ - f(left_of_i) - f(node.weight - left_of_j);
    for (std::size_t k = 0; k < node.classes; ++k) {
      gain += f(sums.of(k, i)) + f(node.totals[k] - sums.of(k, j));
    }
    return gain;
  }

  Doubles two_classes(const ClassNode& node, Doubles a, Doubles b) const {
    return loss_ - f(a + b) - f(node.weight - (a + b)) + (f(a) + f(node.totals[0] - a)) +
           (f(b) + f(node.totals[1] - b));
  }

  Doubles f(Doubles x) const {
    if (!tabled_) return computed(x);
    const HalfInts at = __builtin_convertvector(x, HalfInts);
    Doubles found;
    URWALD_UNROLL for (std::size_t i = 0; i < kDoubleLanes; ++i) found[i] = table_[at[i]];
    return found;
  }

  static Doubles computed(Doubles x) {
    return x * log(lane_max(x, splat<Doubles>(1e-300))) * kLog2OfE;
  }

  std::vector<double> table_;  ///< f of small whole numbers.
  bool tabled_ = false;
  double loss_ = 0;
};
