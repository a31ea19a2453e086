// Sixteen int16 at a time, for scans on rounded values: four times the work of a Pack of doubles.
#pragma once

#include <cstdint>
#include <cstring>

namespace distboost::simd {

inline constexpr int kShorts = 16;
inline constexpr int kInts = 8;

}  // namespace distboost::simd

#ifdef __AVX2__
#include "simd/integers_avx2.hpp"
#else
#include "simd/integers_scalar.hpp"
#endif
