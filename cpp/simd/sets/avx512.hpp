// AVX-512 (F, DQ, BW and VL), for doubles and two-bit codes. Kernels on floats and on int16 work on
// runs of eight, and stay with AVX2.
#pragma once

// GCC 12 warns of the undefined values that these intrinsics start from.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include <cstdint>

namespace distboost::simd {
inline namespace avx512 {
namespace native {

using Doubles [[gnu::vector_size(64)]] = double;
using Truths = __mmask8;

inline Doubles fma(Doubles a, Doubles b, Doubles c) { return _mm512_fmadd_pd(a, b, c); }
inline Doubles sqrt(Doubles x) { return _mm512_sqrt_pd(x); }
inline Doubles min(Doubles a, Doubles b) { return _mm512_min_pd(b, a); }
inline Doubles max(Doubles a, Doubles b) { return _mm512_max_pd(b, a); }

inline Truths less(Doubles a, Doubles b) { return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ); }
inline Truths less_equal(Doubles a, Doubles b) { return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ); }
inline Truths equal(Doubles a, Doubles b) { return _mm512_cmp_pd_mask(a, b, _CMP_EQ_OQ); }
inline Doubles select(Truths mask, Doubles yes, Doubles no) {
  return _mm512_mask_blend_pd(mask, no, yes);
}
inline bool any(Truths mask) { return mask != 0; }
inline bool all(Truths mask) { return mask == 0xFF; }

}  // namespace native

struct Bytes {
  __m512i v;
};
struct ByteTotals {
  __m512i v = _mm512_setzero_si512();
};

inline Bytes decode(Bytes codes, int shift, std::uint32_t table) {
  const __m512i own = _mm512_and_si512(_mm512_srli_epi16(codes.v, shift), _mm512_set1_epi8(3));
  return {_mm512_shuffle_epi8(_mm512_set1_epi32(table), own)};
}

inline void add_products(ByteTotals& totals, Bytes a, const std::int8_t* b) {
  __m512i added = _mm512_add_epi16(totals.v, _mm512_maddubs_epi16(a.v, _mm512_loadu_si512(b)));
  // Otherwise GCC regroups the additions, and spills the totals.
  asm("" : "+v"(added));
  totals.v = added;
}

inline int sum(ByteTotals x) {
  return _mm512_reduce_add_epi32(_mm512_madd_epi16(x.v, _mm512_set1_epi16(1)));
}

}  // namespace avx512
}  // namespace distboost::simd
