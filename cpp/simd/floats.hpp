// Sums of products of columns in single precision. Their lengths are multiples of kFloatLanes.
#pragma once

#include "base/view.hpp"

#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace distboost::simd {

#ifdef __AVX2__
inline constexpr Index kFloatLanes = 8;

struct FloatSum {
  __m256 v = _mm256_setzero_ps();
  void add(const float* a, const float* b) {
    v = _mm256_fmadd_ps(_mm256_loadu_ps(a), _mm256_loadu_ps(b), v);
  }
  float total() const {
    __m128 half = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
    half += _mm_movehl_ps(half, half);
    return half[0] + half[1];
  }
};
#else
inline constexpr Index kFloatLanes = 4;

struct FloatSum {
  float v[kFloatLanes] = {};
  void add(const float* a, const float* b) {
    for (Index i = 0; i < kFloatLanes; ++i) v[i] += a[i] * b[i];
  }
  float total() const { return (v[0] + v[2]) + (v[1] + v[3]); }
};
#endif

// Asks for values that are soon needed. The processor cannot foresee many short runs at once.
template <class T>
void prefetch([[maybe_unused]] const T* values, [[maybe_unused]] Index count) {
#ifdef __AVX2__
  for (Index i = 0; i < count; i += 64 / sizeof(T)) _mm_prefetch(values + i, _MM_HINT_T1);
#endif
}

template <Index kCount>
void add_floats(const float* from, float* to, float factor = 1) {
#ifdef __AVX2__
  for (Index i = 0; i < kCount; i += kFloatLanes) {
    _mm256_storeu_ps(to + i, _mm256_fmadd_ps(_mm256_loadu_ps(from + i), _mm256_set1_ps(factor),
                                             _mm256_loadu_ps(to + i)));
  }
#else
  for (Index i = 0; i < kCount; ++i) to[i] += factor * from[i];
#endif
}

// Adds a[i]'b[j] to out[i + j * stride], with all the sums in registers.
template <int kLeft, int kRight>
void add_product_tile(const float* const* a, const float* const* b, Index rows, double* out,
                      Index stride) {
  FloatSum sums[kRight][kLeft];
  for (Index row = 0; row < rows; row += kFloatLanes) {
    for (int j = 0; j < kRight; ++j) {
      for (int i = 0; i < kLeft; ++i) sums[j][i].add(a[i] + row, b[j] + row);
    }
  }
  for (int j = 0; j < kRight; ++j) {
    for (int i = 0; i < kLeft; ++i) out[i + j * stride] += sums[j][i].total();
  }
}

}  // namespace distboost::simd
