// The logistic function in single precision, which is where trees spend their exponentials.
#pragma once

#include <algorithm>
#include <cmath>

#include "base/view.hpp"

#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace distboost::simd {

// Shares stay this many powers of two from zero, so that their squares are never subnormal.
inline constexpr float kGateOctaves = 26;

// out = expit((x - centre) / width) to about 1e-7, or `missing` where x is NaN.
inline void logistic(const float* x, Index count, float centre, float width, float missing,
                     float* out) {
  const float slope = 1.44269504f / width;
#ifdef __AVX2__
  const auto all = [](float value) { return _mm256_set1_ps(value); };
  const auto share = [&](__m256 value) {
    // Adding this leaves a small number rounded, in the low bits of the sum.
    const __m256 rounder = all(12582912.f);
    const __m256 t = _mm256_min_ps(
        _mm256_max_ps((all(centre) - value) * all(slope), all(-kGateOctaves)), all(kGateOctaves));
    const __m256 rounded = t + rounder, r = t - (rounded - rounder);
    // 2^r on [-1/2, 1/2], interpolated at Chebyshev's nodes.
    __m256 power = all(1.339086336e-3f);
    for (const float term : {9.676031918e-3f, 5.550357114e-2f, .2402210749f, .6931471880f, 1.f}) {
      power = _mm256_fmadd_ps(power, r, all(term));
    }
    const __m256 odds = _mm256_castsi256_ps(_mm256_add_epi32(
        _mm256_castps_si256(power), _mm256_slli_epi32(_mm256_castps_si256(rounded), 23)));
    return _mm256_blendv_ps(all(1) / (all(1) + odds), all(missing),
                            _mm256_cmp_ps(value, value, _CMP_UNORD_Q));
  };
  Index i = 0;
  for (; i + 8 <= count; i += 8) _mm256_storeu_ps(out + i, share(_mm256_loadu_ps(x + i)));
  if (i < count) {
    const __m256i inside = _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(count - i)),
                                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    _mm256_maskstore_ps(out + i, inside, share(_mm256_maskload_ps(x + i, inside)));
  }
#else
  for (Index i = 0; i < count; ++i) {
    const float t = std::clamp((centre - x[i]) * slope, -kGateOctaves, kGateOctaves);
    out[i] = std::isnan(x[i]) ? missing : 1 / (1 + std::exp2(t));
  }
#endif
}

}  // namespace distboost::simd
