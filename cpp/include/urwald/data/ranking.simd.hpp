/// For each value, how many of the values are below it. Both arrays have room for a last vector.
inline void count_smaller(const double* values, std::size_t count, std::uint64_t* smaller) {
  constexpr std::size_t kVectors = 2;
  for (std::size_t first = 0; first < count; first += kVectors * kDoubleLanes) {
    const Doubles own[kVectors] = {load<Doubles>(values + first),
                                   load<Doubles>(values + first + kDoubleLanes)};
    Longs below[kVectors] = {};
    for (std::size_t i = 0; i < count; ++i) {
      URWALD_UNROLL for (std::size_t v = 0; v < kVectors; ++v) {
        below[v] = values[i] < own[v] ? below[v] + 1 : below[v];
      }
    }
    store(smaller + first, below[0]);
    store(smaller + first + kDoubleLanes, below[1]);
  }
}

/// Widens `survey` by some more cells, which are padded to whole vectors with copies.
inline void survey_cells(const double* cells, std::size_t count, Survey& survey) {
  Doubles low = splat<Doubles>(survey.low);
  Doubles high = splat<Doubles>(survey.high);
  Doubles fraction{};
  LaneBits present = ~LaneBits{0};
  for (std::size_t i = 0; i < count; i += kDoubleLanes) {
    const Doubles x = load<Doubles>(cells + i);
    const Doubles rest = x - ((x + kRounder) - kRounder);
    low = lane_min(x, low);
    high = lane_max(x, high);
    fraction = lane_max(lane_max(rest, -rest), fraction);
    present &= at_least(x, x);
  }
  survey.add({fold<Fold::min>(low), fold<Fold::max>(high), fold<Fold::max>(fraction) == 0,
              count_lanes(present) < kDoubleLanes});
}

/// Cells that are whole numbers from `first` on, as ranks. A gap is -1.
inline void subtract_first(const double* cells, std::size_t count, double first,
                           std::int32_t* ranks) {
  for (std::size_t i = 0; i < count; i += kDoubleLanes) {
    const Doubles rank = lane_max(load<Doubles>(cells + i) - first, splat<Doubles>(-1));
    store(ranks + i, __builtin_convertvector(rank, HalfInts));
  }
}
