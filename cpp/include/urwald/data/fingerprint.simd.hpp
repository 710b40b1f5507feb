/// The sum of key x bits over adjacent cells. The compiler vectorises a loop of fixed length.
template <class T>
std::uint64_t sum_chunks(const char* cells, std::size_t chunks, const std::uint64_t* keys) {
  using fingerprinting::kChunk;
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < chunks * kChunk; ++i) {
    sum += keys[i] * fingerprinting::cell_bits(static_cast<double>(load<T>(cells + i * sizeof(T))));
  }
  return sum;
}
