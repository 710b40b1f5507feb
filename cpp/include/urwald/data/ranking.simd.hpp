/// What a pass over some cells shows. They are padded to whole vectors with copies.
inline Survey survey_cells(Span<const double> cells) {
  Doubles low = splat<Doubles>(Survey{}.low);
  Doubles high = splat<Doubles>(Survey{}.high);
  Doubles fraction{};
  LaneBits present = ~LaneBits{0};
  for (std::size_t i = 0; i < cells.size(); i += kDoubleLanes) {
    const Doubles x = load<Doubles>(&cells[i]);
    const Doubles rest = x - ((x + kRounder) - kRounder);
    low = lane_min(x, low);
    high = lane_max(x, high);
    fraction = lane_max(lane_max(rest, -rest), fraction);
    present &= at_least(x, x);
  }
  return {fold<Fold::min>(low), fold<Fold::max>(high), fold<Fold::max>(fraction) == 0,
          count_lanes(present) < kDoubleLanes};
}

/// Cells that are whole numbers from `first` on, as ranks. A gap is -1.
inline void subtract_first(Span<const double> cells, double first, std::int32_t* ranks) {
  for (std::size_t i = 0; i < cells.size(); i += kDoubleLanes) {
    const Doubles rank = lane_max(load<Doubles>(&cells[i]) - first, splat<Doubles>(-1));
    store(ranks + i, __builtin_convertvector(rank, HalfInts));
  }
}

using Keys = Vector<std::uint64_t>;

/// Numbers that rise with the doubles, modulo 2^64, and end in as many zero bits. -0 is 0.
inline Keys keys_of(Doubles x) {
  const Keys magnitude = Keys(x) << 1 >> 1;
  return x < 0 ? -magnitude : magnitude;
}

/// Gives each cell an item: above its row, the 32 leading bits in which the keys from `low` to
/// `high` differ. Returns the bits that are set in any of them.
inline std::uint32_t make_items(Span<const double> cells, double low, double high,
                                std::uint64_t* items) {
  const Keys least = keys_of(splat<Doubles>(low));
  const int spread = __builtin_clzll((keys_of(splat<Doubles>(high)) - least)[0] | 1);
  Keys rows = lane_numbers<Keys>();
  Keys any{};
  for (std::size_t i = 0; i < cells.size(); i += kDoubleLanes, rows += kDoubleLanes) {
    const Doubles x = lane_max(load<Doubles>(&cells[i]), splat<Doubles>(low));
    const Keys leading = (keys_of(x) - least) << spread >> 32;
    any |= leading;
    store(items + i, leading << 32 | rows);
  }
  return static_cast<std::uint32_t>(fold<Fold::any_bit>(any));
}

/// Sorts at most kFewCells items by their 24 leading bits, by counting the smaller ones of each.
inline void sort_few(Span<const std::uint64_t> items, std::uint64_t* sorted) {
  constexpr std::size_t kVectors = 4;
  std::int32_t keys[kFewCells] = {};
  std::int32_t places[kFewCells];
  for (std::size_t i = 0; i < items.size(); ++i) {
    keys[i] = static_cast<std::int32_t>((items[i] >> 40 << 8 | i) ^ 0x80000000U);
  }
  for (std::size_t first = 0; first < items.size(); first += kVectors * kIntLanes) {
    Thresholds<std::int32_t> own[kVectors];
    Ints counts[kVectors] = {};
    URWALD_UNROLL for (std::size_t v = 0; v < kVectors; ++v) {
      own[v] = Thresholds<std::int32_t>(keys + first + v * kIntLanes);
    }
    for (std::size_t i = 0; i < items.size(); ++i) {
      URWALD_UNROLL for (std::size_t v = 0; v < kVectors; ++v) {
        counts[v] = add_where(own[v].reached_by(keys[i]), counts[v], splat<Ints>(1));
      }
    }
    URWALD_UNROLL for (std::size_t v = 0; v < kVectors; ++v) {
      store(places + first + v * kIntLanes, counts[v] - 1);
    }
  }
  for (std::size_t i = 0; i < items.size(); ++i) sorted[places[i]] = items[i];
}

/// Keeps the values as floats if that loses nothing. There is room for a vector after them.
inline Scale narrowest_scale(Span<double> values) {
  using HalfFloats = Vector<float, URWALD_VECTOR_BYTES / 2>;
  store(values.end(), Doubles{});
  std::vector<float> floats(values.size() + kDoubleLanes);
  for (std::size_t i = 0; i < values.size(); i += kDoubleLanes) {
    const Doubles x = load<Doubles>(&values[i]);
    const HalfFloats narrow = __builtin_convertvector(x, HalfFloats);
    const Doubles rounded = __builtin_convertvector(narrow, Doubles);
    if (count_lanes(at_least(x, rounded) & at_least(rounded, x)) < kDoubleLanes) {
      return Scale(std::vector<double>(values.begin(), values.end()));
    }
    store(&floats[i], narrow);
  }
  floats.resize(values.size());
  return Scale(std::move(floats));
}
