// AVX2 with FMA.
#pragma once

#include <immintrin.h>

#include <cstdint>
#include <cstring>

namespace distboost::simd {
inline namespace avx2 {
namespace native {

using Doubles [[gnu::vector_size(32)]] = double;
using Floats [[gnu::vector_size(32)]] = float;
using Truths = __m256i;

inline Doubles fma(Doubles a, Doubles b, Doubles c) { return _mm256_fmadd_pd(a, b, c); }
inline Floats fma(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
inline Doubles sqrt(Doubles x) { return _mm256_sqrt_pd(x); }
inline Doubles min(Doubles a, Doubles b) { return _mm256_min_pd(b, a); }
inline Doubles max(Doubles a, Doubles b) { return _mm256_max_pd(b, a); }
inline Floats clamp(Floats x, float most) {
  return _mm256_min_ps(_mm256_max_ps(x, _mm256_set1_ps(-most)), _mm256_set1_ps(most));
}

inline Truths less(Doubles a, Doubles b) { return Truths(_mm256_cmp_pd(a, b, _CMP_LT_OQ)); }
inline Truths less_equal(Doubles a, Doubles b) { return Truths(_mm256_cmp_pd(a, b, _CMP_LE_OQ)); }
inline Truths equal(Doubles a, Doubles b) { return Truths(_mm256_cmp_pd(a, b, _CMP_EQ_OQ)); }
inline Doubles select(Truths mask, Doubles yes, Doubles no) {
  return _mm256_blendv_pd(no, yes, Doubles(mask));
}
inline bool any(Truths mask) { return _mm256_movemask_pd(Doubles(mask)) != 0; }
inline bool all(Truths mask) { return _mm256_movemask_pd(Doubles(mask)) == 0xF; }

}  // namespace native

struct Shorts {
  __m256i v;
};
struct Ints {
  __m256i v = _mm256_setzero_si256();
};

inline Shorts repeat_pair(const std::int16_t* pair) {
  std::int32_t both;
  std::memcpy(&both, pair, sizeof both);
  return {_mm256_set1_epi32(both)};
}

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

inline void add_products(Ints& totals, Shorts a, Shorts b) {
  totals.v = _mm256_add_epi32(totals.v, _mm256_madd_epi16(a.v, b.v));
}

struct Bytes {
  __m256i v;
};
struct ByteTotals {
  __m256i v = _mm256_setzero_si256();
};

inline Bytes decode(Bytes codes, int shift, std::uint32_t table) {
  const __m256i own = _mm256_and_si256(_mm256_srli_epi16(codes.v, shift), _mm256_set1_epi8(3));
  return {_mm256_shuffle_epi8(_mm256_set1_epi32(table), own)};
}

inline void add_products(ByteTotals& totals, Bytes a, const std::int8_t* b) {
  const __m256i other = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(b));
  __m256i added = _mm256_add_epi16(totals.v, _mm256_maddubs_epi16(a.v, other));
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

}  // namespace avx2
}  // namespace distboost::simd
