// Thirty-two bytes at a time, for sums over two-bit codes.
#pragma once

#include <cstdint>
#include <cstring>

#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace distboost::simd {

inline constexpr int kBytes = 32;
// So many calls of `add_products` cannot overflow, if no unsigned factor exceeds two.
inline constexpr int kMostByteProducts = 64;

// What the codes 0, 1 and 2 stand for. Code 3 stands for zero.
struct CodeValues {
  std::uint8_t of[3];
};

#ifdef __AVX2__

struct Bytes {
  __m256i v;
};

struct ByteTotals {
  __m256i v = _mm256_setzero_si256();
};

inline Bytes load_bytes(const void* bytes) {
  return {_mm256_loadu_si256(static_cast<const __m256i*>(bytes))};
}

// The value of the code that starts `shift` bits into each byte.
inline Bytes decode(Bytes codes, int shift, CodeValues values) {
  const __m256i table = _mm256_set1_epi32(values.of[0] | values.of[1] << 8 | values.of[2] << 16);
  const __m256i own = _mm256_and_si256(_mm256_srli_epi16(codes.v, shift), _mm256_set1_epi8(3));
  return {_mm256_shuffle_epi8(table, own)};
}

inline void add_products(ByteTotals& totals, Bytes a, const std::int8_t* b) {
  __m256i added = _mm256_add_epi16(totals.v, _mm256_maddubs_epi16(a.v, load_bytes(b).v));
  // Otherwise GCC regroups the additions, and spills the totals.
  asm("" : "+x"(added));
  totals.v = added;
}

inline int sum(ByteTotals x) {
  const __m256i ints = _mm256_madd_epi16(x.v, _mm256_set1_epi16(1));
  __m128i half = _mm_add_epi32(_mm256_castsi256_si128(ints), _mm256_extracti128_si256(ints, 1));
  half = _mm_add_epi32(half, _mm_shuffle_epi32(half, 0x4E));
  return _mm_cvtsi128_si32(_mm_add_epi32(half, _mm_shuffle_epi32(half, 0xB1)));
}

#else

struct Bytes {
  std::uint8_t v[kBytes];
};

struct ByteTotals {
  std::int16_t v[kBytes / 2] = {};
};

inline Bytes load_bytes(const void* bytes) {
  Bytes x;
  std::memcpy(x.v, bytes, kBytes);
  return x;
}

inline Bytes decode(Bytes codes, int shift, CodeValues values) {
  for (std::uint8_t& own : codes.v) {
    const std::uint8_t code = own >> shift & 3;
    own = (code == 0) * values.of[0] + (code == 1) * values.of[1] + (code == 2) * values.of[2];
  }
  return codes;
}

inline void add_products(ByteTotals& totals, const Bytes& a, const std::int8_t* b) {
  constexpr int kHalf = kBytes / 2;
  for (int i = 0; i < kHalf; ++i) totals.v[i] += a.v[i] * b[i] + a.v[kHalf + i] * b[kHalf + i];
}

inline int sum(const ByteTotals& x) {
  int total = 0;
  for (const std::int16_t value : x.v) total += value;
  return total;
}

#endif

}  // namespace distboost::simd
