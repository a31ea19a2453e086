// The AVX2 integer kernels. Include simd/integers.hpp instead.
#pragma once

#include <immintrin.h>

namespace distboost::simd {

struct Shorts {
  __m256i v;
};

struct Ints {
  __m256i v = _mm256_setzero_si256();
};

inline Shorts load(const std::int16_t* values) {
  return {_mm256_loadu_si256(reinterpret_cast<const __m256i*>(values))};
}

// Two values, eight times over.
inline Shorts repeat_pair(const std::int16_t* pair) {
  std::int32_t both;
  std::memcpy(&both, pair, sizeof both);
  return {_mm256_set1_epi32(both)};
}

// Eight values from each, in turn.
inline Shorts interleave(const std::int16_t* first, const std::int16_t* second) {
  const auto twice = [](const std::int16_t* values) {
    return _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i*>(values)));
  };
  const __m256i a = twice(first), b = twice(second);
  return {_mm256_blend_epi32(_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b), 0xF0)};
}

inline Shorts two_bits(Shorts x, int shift) {
  return {_mm256_and_si256(_mm256_srli_epi16(x.v, shift), _mm256_set1_epi16(3))};
}

// Each total gains the products of two neighbours.
inline void add_products(Ints& totals, Shorts a, Shorts b) {
  totals.v = _mm256_add_epi32(totals.v, _mm256_madd_epi16(a.v, b.v));
}

inline void add_to(float* sums, Ints x) {
  _mm256_storeu_ps(sums, _mm256_add_ps(_mm256_loadu_ps(sums), _mm256_cvtepi32_ps(x.v)));
}

inline double sum(Ints x) {
  const __m256d halves = _mm256_cvtepi32_pd(_mm256_castsi256_si128(x.v)) +
                         _mm256_cvtepi32_pd(_mm256_extracti128_si256(x.v, 1));
  return (halves[0] + halves[2]) + (halves[1] + halves[3]);
}

inline void prefetch(const void* start, int bytes) {
  for (int i = 0; i < bytes; i += 64) __builtin_prefetch(static_cast<const char*>(start) + i);
}

}  // namespace distboost::simd
