/// Turns sums into predictions: those of leaves, and those that monotonic constraints compare.
class LeafWriter {
 public:
  LeafWriter(const SplitProblem& problem, Scorer& scorer) : problem_(problem), scorer_(scorer) {
    values_.resize(problem.objective.leaf_width);
  }

  /// The one number that a side of a cut predicts; in classification, for the second class.
  double prediction(const SummedNode& node, const NodeSums& side) {
    if (values_.empty()) {
      return node.origin() + side.sums[node.channels() - 1] / side.sums[kWeightChannel];
    }
    scorer_.leaf(side, values_.data());
    return values_.back();
  }

  void write(SummedNode& node, TreeDraft& tree) {
    if (!values_.empty()) {
      write_own(node, tree);
    } else if (problem_.classifies()) {
      write_shares(node, tree);
    } else {
      for (std::size_t output = 0; output < problem_.outputs(); ++output) {
        tree.values.push_back(clipped(node, node.mean_target(output)));
      }
    }
  }

 private:
  static double clipped(const SummedNode& node, double value) {
    return std::min(std::max(value, node.rows().lower), node.rows().upper);
  }

  /// Writes a leaf of two classes if the constraints do not allow `second`.
  bool write_clipped(const SummedNode& node, double second, TreeDraft& tree) const {
    const double allowed = clipped(node, second);
    if (problem_.monotonic.empty() || allowed == second) return false;
    write_class(tree, 0, 1 - allowed);
    write_class(tree, 1, allowed);
    return true;
  }

  void write_shares(SummedNode& node, TreeDraft& tree) const {
    const PresentClasses& classes = node.tally_classes();
    const Span<const std::uint32_t> labels = classes.labels();
    const std::size_t last = labels.size() - 1;
    const double second = labels[last] == 1 ? classes.weights()[last] / node.weight() : 0;
    if (write_clipped(node, second, tree)) return;
    classes.write_shares(tree);
  }

  void write_own(const SummedNode& node, TreeDraft& tree) {
    scorer_.leaf(node.sums(), values_.data());
    for (const double value : values_) {
      if (!std::isfinite(value)) refuse_leaf(node, std::isnan(value) ? "is NaN" : "is infinite");
    }
    if (!problem_.classifies()) {
      for (const double value : values_) tree.values.push_back(clipped(node, value));
      return;
    }
    if (std::count(values_.begin(), values_.end(), 0) == std::ptrdiff_t(values_.size())) {
      refuse_leaf(node, "is 0 for every class");
    }
    if (write_clipped(node, values_.back(), tree)) return;
    for (std::size_t k = 0; k < values_.size(); ++k) write_class(tree, k, values_[k]);
  }

  [[noreturn]] void refuse_leaf(const SummedNode& node, const char* fault) const {
    refuse("the leaf_value of criterion '", problem_.criterion->name(), "' ", fault,
           " for the sums (", problem_.describe(node.sums()),
           "); give it a value there, or let the gain veto cuts that leave such a side");
  }

  const SplitProblem& problem_;
  Scorer& scorer_;
  std::vector<double> values_;
};
