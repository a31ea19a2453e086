// The logistic function in single precision, which is where trees spend their exponentials.
#pragma once

#include "simd/floats.hpp"

namespace distboost::simd {
inline namespace DISTBOOST_SET {

// Shares stay this many powers of two from zero, so that their squares are never subnormal.
inline constexpr float kGateOctaves = 26;

// out = expit((x - centre) / width) to about 1e-7, or `missing` where x is NaN.
inline void logistic(const float* x, Index count, float centre, float width, float missing,
                     float* out) {
  using Bits [[gnu::vector_size(sizeof(Floats))]] = std::uint32_t;
  const float slope = 1.44269504f / width;
  const auto share = [=](Floats value) {
    // Adding this leaves a small number rounded, in the low bits of the sum.
    constexpr float kShift = 12582912.f;
    const Floats t = native::clamp((centre - value) * slope, kGateOctaves);
    const Floats rounded = t + kShift, r = t - (rounded - kShift);
    // 2^r on [-1/2, 1/2], interpolated at Chebyshev's nodes.
    Floats power = all_floats(1.339086336e-3f);
    for (const float term : {9.676031918e-3f, 5.550357114e-2f, .2402210749f, .6931471880f, 1.f}) {
      power = native::fma(power, r, all_floats(term));
    }
    const Floats odds = Floats(Bits(power) + (Bits(rounded) << 23));
    return value == value ? 1 / (1 + odds) : all_floats(missing);
  };
  if (count < kFloatLanes) {
    Floats few{};
    for (Index i = 0; i < count; ++i) few[i] = x[i];
    few = share(few);
    for (Index i = 0; i < count; ++i) out[i] = few[i];
    return;
  }
  // The last vector overlaps the one before. It is read first, as `out` may be `x`.
  const Floats last = share(load(x + count - kFloatLanes));
  for (Index i = 0; i + kFloatLanes < count; i += kFloatLanes) store(out + i, share(load(x + i)));
  store(out + count - kFloatLanes, last);
}

}  // namespace DISTBOOST_SET
}  // namespace distboost::simd
