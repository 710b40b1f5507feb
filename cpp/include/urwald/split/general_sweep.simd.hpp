// The sums of many cuts: a histogram, added up from both ends a page at a time. The right side is a
// sum of its own and no difference, so it cannot go negative.

class SweepingSummer {
 public:
  SweepingSummer(const GroupHistogram& histogram, CandidateBlock& block)
      : histogram_(histogram), block_(block) {}

  /// Call it whenever the histogram has been filled.
  void open() {
    const std::size_t pages = histogram_.pages();
    if (pages == 1) return;
    Sides* beside = beside_.reserve(histogram_.planes() * pages);
    for (std::size_t plane = 0; plane < histogram_.planes(); ++plane, beside += pages) {
      double before = 0;
      for (std::size_t page = 0; page < pages; ++page) {
        beside[page] = {before, sum_of(histogram_.sums(plane, page), histogram_.places(page))};
        before += beside[page].right;
      }
      double after = 0;
      for (std::size_t page = pages; page-- > 0;) after += std::exchange(beside[page].right, after);
    }
  }

  /// Adds the cuts that follow each group of a page.
  void add(const RankColumn& column, bool missing_left, std::size_t page) {
    const std::size_t count = histogram_.places(page);
    const std::size_t pages = histogram_.pages();
    const std::size_t first = block_.take(count, column, missing_left);
    std::copy_n(histogram_.ranks(page), count, block_.ranks() + first);
    for (std::size_t plane = 0, planes = histogram_.planes(); plane < planes; ++plane) {
      const std::size_t channel = histogram_.channel(plane);
      add_up(histogram_.sums(plane, page), count,
             pages == 1 ? Sides{0, 0} : beside_.data()[plane * pages + page],
             block_.left(channel) + first, block_.right(channel) + first);
    }
  }

 private:
  static void add_up(const double* groups, std::size_t count, Sides beside, double* left,
                     double* right) {
    double totals[kOctet];
    URWALD_UNROLL for (std::size_t lane = 0; lane < kOctet; lane += kDoubleLanes) {
      Doubles total{};
      for (std::size_t i = lane; i < count; i += kOctet) total += load<Doubles>(groups + i);
      store(totals + lane, total);
    }
    URWALD_UNROLL for (std::size_t lane = 0; lane < kOctet; lane += kDoubleLanes) {
      const Doubles runs = lane_numbers<Doubles>() + static_cast<double>(lane);
      auto before = splat<Doubles>(beside.left);
      auto after = splat<Doubles>(beside.right);
      URWALD_UNROLL for (int run = 0; run < static_cast<int>(kOctet); ++run) {
        before = runs > static_cast<double>(run) ? before + totals[run] : before;
        after = runs < static_cast<double>(run) ? after + totals[run] : after;
      }
      for (std::size_t i = 0; i < count; i += kOctet) {
        const std::size_t back = count - kOctet - i + lane;
        store(left + i + lane, before += load<Doubles>(groups + i + lane));
        store(right + back, after);
        after += load<Doubles>(groups + back);
      }
    }
  }

  const GroupHistogram& histogram_;
  CandidateBlock& block_;
  Buffer<Sides> beside_;  ///< By plane and page: the sums of the pages before and after it.
};
