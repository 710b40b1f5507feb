// The operations of descend.simd.hpp for which compilers do not find the single instruction.

/// `open & kept` in the lanes where `cell > key`, and `open` in the others.
inline Words rule_out(Words open, Words cell, Words key, Words kept) {
#if URWALD_VECTOR_BYTES == 64
  const auto right =
      _mm512_cmplt_epu32_mask(reinterpret_cast<__m512i>(key), reinterpret_cast<__m512i>(cell));
  const auto all = reinterpret_cast<__m512i>(open);
  return reinterpret_cast<Words>(
      _mm512_mask_and_epi32(all, right, all, reinterpret_cast<__m512i>(kept)));
#else
  return open & (kept | reinterpret_cast<Words>(cell <= key));
#endif
}

inline std::uint64_t bit_field(std::uint64_t word, unsigned start, unsigned bits) {
#if URWALD_VECTOR_BYTES >= 32
  return _bextr_u64(word, start, bits);
#else
  return (word >> start) & ((std::uint64_t{1} << bits) - 1);
#endif
}
