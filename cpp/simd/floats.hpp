// Sums of products of columns in single precision. Their lengths are multiples of kFloatRun.
#pragma once

#include "base/view.hpp"
#include "simd/registers.hpp"

namespace distboost::simd {
inline namespace DISTBOOST_SET {

using native::Floats;

inline constexpr Index kFloatRun = 8, kFloatLanes = sizeof(Floats) / sizeof(float);

inline Floats all_floats(float x) { return x - Floats{}; }
inline Floats load(const float* values) { return load_as<Floats>(values); }
inline void store(float* values, Floats x) { std::memcpy(values, &x, sizeof x); }

inline float sum(Floats x) {
  using Four [[gnu::vector_size(16)]] = float;
  Four parts[kFloatLanes / 4];
  std::memcpy(parts, &x, sizeof x);
  for (Index i = 1; i < kFloatLanes / 4; ++i) parts[0] += parts[i];
  return (parts[0][0] + parts[0][2]) + (parts[0][1] + parts[0][3]);
}

template <Index kCount>
void add_floats(const float* from, float* to, float factor = 1) {
  for (Index i = 0; i < kCount; i += kFloatLanes) {
    store(to + i, native::fma(load(from + i), all_floats(factor), load(to + i)));
  }
}

// Adds a[i]'b[j] to out[i + j * stride], with all the sums in registers.
template <int kLeft, int kRight>
void add_product_tile(const float* const* a, const float* const* b, Index rows, double* out,
                      Index stride) {
  Floats sums[kRight][kLeft] = {};
  for (Index row = 0; row < rows; row += kFloatLanes) {
    for (int j = 0; j < kRight; ++j) {
      for (int i = 0; i < kLeft; ++i) {
        sums[j][i] = native::fma(load(a[i] + row), load(b[j] + row), sums[j][i]);
      }
    }
  }
  for (int j = 0; j < kRight; ++j) {
    for (int i = 0; i < kLeft; ++i) out[i + j * stride] += sum(sums[j][i]);
  }
}

}  // namespace DISTBOOST_SET
}  // namespace distboost::simd
