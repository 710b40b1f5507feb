/// The features of a PackedTable.
class PackedSource final : public FeatureSource {
 public:
  PackedSource(const PackedTable& table, const PlaneLayout& layout)
      : table_(table),
        layout_(layout),
        gathers_(table.carried_words() < table.row_words()),
        varying_(table.row_words()) {}

  void open(Frame& frame) override {
    screened_ = false;
    if (frame.expects_constants) screen(frame);
  }

  [[gnu::flatten]] Span<RankColumn> draw(Frame& frame, FeatureDraw& features,
                                         std::size_t wanted) override {
    if (frame.expects_constants && !screened_) screen(frame);
    std::uint32_t drawn[kBatch];
    const char* const varying = reinterpret_cast<const char*>(varying_.data());
    const Field* const fields = &table_.field(0);
    const std::size_t count = !screened_
                                  ? features.take({drawn, wanted}, AnyFeature{})
                                  : features.take({drawn, wanted}, VaryingFeature{varying, fields});
    const std::size_t varied = load_columns(frame, {drawn, count});
    frame.expects_constants |= varied < count;
    return {columns_, varied};
  }

  RankColumn column(const Frame& frame, std::uint32_t feature) override {
    load_columns(frame, {&feature, 1});
    return columns_[0];
  }

 private:
  /// Finds the bits in which the node's rows differ, which tells the constant features of a whole
  /// word or row at once.
  void screen(const Frame& frame) {
    screened_ = true;
    if (gathers_) screen_rows(frame);
    for (std::size_t w = 0; w < table_.carried_words(); ++w) {
      const auto* words = frame.plane<std::int32_t>(layout_.words + w);
      const Ints first = splat<Ints>(words[0]);
      Ints differences{};
      std::size_t i = 0;
      for (; i + kIntLanes < frame.count; i += kIntLanes)
        differences |= load<Ints>(words + i) ^ first;
      const auto inside = lane_numbers<Ints>() < static_cast<std::int32_t>(frame.count - i);
      differences |= inside ? load<Ints>(words + i) ^ first : 0;
      varying_.data()[w] = fold<Fold::any_bit>(differences);
    }
  }

  void screen_rows(const Frame& frame) {
    constexpr std::size_t kRowsAtOnce = 16;
    const std::uint32_t* const positions = frame.plane(layout_.positions);
    const char* const table = table_.row(0);
    const std::size_t row_bytes = 4 * table_.row_words();
    for (std::size_t begin = 0; begin < frame.count; begin += kRowsAtOnce) {
      const std::size_t end = std::min(frame.count, begin + kRowsAtOnce);
      for (std::size_t byte = 0; byte < row_bytes; byte += sizeof(Ints)) {
        const Ints first = load<Ints>(table + row_bytes * positions[0] + byte);
        Ints differences = begin == 0 ? Ints{} : load<Ints>(varying_.data() + byte / 4);
        for (std::size_t i = begin; i < end; ++i) {
          differences |= load<Ints>(table + row_bytes * positions[i] + byte) ^ first;
        }
        store(varying_.data() + byte / 4, differences);
      }
    }
  }

  /// Returns how many of the features vary; those are the first of `columns_`.
  std::size_t load_columns(const Frame& frame, Span<const std::uint32_t> features) {
    const std::size_t stride = (padded(frame.count) + kPadding) | kPadding;
    std::int32_t* const ranks = ranks_.reserve(stride * features.size());
    if (gathers_) gather(frame, features, ranks, stride);
    std::size_t varied = 0;
    for (std::size_t c = 0; c < features.size(); ++c) {
      const Field& field = table_.field(features[c]);
      std::int32_t* const own = ranks + c * stride;
      const bool carried = field.byte / 4 < table_.carried_words();
      const std::int32_t* words =
          carried ? frame.plane<std::int32_t>(layout_.words + field.byte / 4) : own;
      RankColumn& column = columns_[varied];
      column.feature = features[c];
      unpack(words, frame.count, field, own, column);
      varied += static_cast<std::size_t>(column.varies());
    }
    return varied;
  }

  /// Copies each feature's word of each row, reading a row for all features while it is in cache.
  void gather(const Frame& frame, Span<const std::uint32_t> features, std::int32_t* to,
              std::size_t stride) const {
    constexpr std::size_t kRows = 8;
    constexpr std::size_t kAhead = 32;
    const std::uint32_t* const positions = frame.plane(layout_.positions);
    const char* const table = table_.row(0);
    const std::size_t row_bytes = 4 * table_.row_words();
    const std::size_t last = frame.count - 1;
    const bool far = frame.count * row_bytes > (1 << 17);
    std::uint32_t bytes[kBatch];
    for (std::size_t c = 0; c < features.size(); ++c) bytes[c] = table_.field(features[c]).byte;
    for (std::size_t first = 0; first < frame.count; first += kRows) {
      const char* rows[kRows];
      URWALD_UNROLL for (std::size_t i = 0; i < kRows; ++i) {
        rows[i] = table + row_bytes * positions[std::min(first + i, last)];
      }
      if (far && row_bytes <= 2 * kCacheLine && first + kAhead + kRows <= frame.count) {
        URWALD_UNROLL for (std::size_t i = 0; i < kRows; ++i) {
          const char* const ahead = table + row_bytes * positions[first + kAhead + i];
          __builtin_prefetch(ahead);
          __builtin_prefetch(ahead + row_bytes - 1);
        }
      }
      for (std::size_t c = 0; c < features.size(); ++c) {
        Vector<std::uint32_t, 4 * kRows> words{};
        URWALD_UNROLL for (std::size_t i = 0; i < kRows; ++i) words[i] =
            load_word(rows[i] + bytes[c]);
        std::memcpy(to + c * stride + first, &words, sizeof words);
      }
    }
  }

  static void unpack(const std::int32_t* words, std::size_t count, Field field, std::int32_t* ranks,
                     RankColumn& column) {
    Ints low = splat<Ints>(kMissingRank);
    Ints high = splat<Ints>(-1);
    Ints gaps{};
    Ints left = static_cast<std::int32_t>(count) - lane_numbers<Ints>();
    for (std::size_t i = 0; i < padded(count); i += kIntLanes, left -= kIntLanes) {
      const Ints read = Ints(load<Words>(words + i) >> field.shift & field.mask) - field.bias;
      const Ints rank = left > 0 ? read : -1;
      gaps = left > 0 ? gaps | read : gaps;
      high = lane_max(high, rank);
      low = lane_min(low, rank & kMissingRank);
      store(ranks + i, rank & kMissingRank);
    }
    column.ranks = ranks;
    column.low = fold<Fold::min>(low);
    column.high = fold<Fold::max>(high);
    column.has_missing = above(Ints{}, gaps) != 0;
  }

  const PackedTable& table_;
  PlaneLayout layout_;
  bool gathers_;
  bool screened_ = false;
  Buffer<std::int32_t> varying_;
  Buffer<std::int32_t> ranks_;
  RankColumn columns_[kBatch];
};
