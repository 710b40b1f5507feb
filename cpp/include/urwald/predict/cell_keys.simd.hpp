/// encode() for whole lines of packed numbers, which need not be aligned.
template <class Number>
KeyNotes encode_lines(const void* cells, std::size_t lines, Key* keys) {
  using Numbers = Vector<Number>;
  constexpr std::size_t kBytes = kLanes<Numbers> * sizeof(Key);
  using Keys = Vector<Key, kBytes>;
  Keys notes{};
  for (std::size_t i = 0; i < lines * kLineKeys; i += kLanes<Numbers>) {
    const auto cell = load<Numbers>(static_cast<const char*>(cells) + i * sizeof(Number));
    const auto near = __builtin_convertvector(cell, Vector<float, kBytes>);
    const Keys sign = -(Keys(near) >> 31);
    const Keys magnitude = Keys(near) & ~kZeroKey;
    const auto gap = Keys(magnitude > kInfinityBits);
    Keys key = (kZeroKey + ((magnitude ^ sign) - sign)) | gap;
    notes |= gap & kHasGaps;
    if constexpr (std::is_same_v<Number, double>) {
      const auto back = __builtin_convertvector(near, Numbers);
      key -= __builtin_convertvector(back < cell, Keys);
      notes |= __builtin_convertvector(back != cell, Keys) & ~gap & kWasRounded;
    }
    store(keys + i, key);
  }
  KeyNotes all = 0;
  for (std::size_t lane = 0; lane < kLanes<Numbers>; ++lane) all |= notes[lane];
  return all;
}
