// Pack: four doubles in the AVX2 build and one in the baseline, so that a kernel is written once.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/view.hpp"

namespace distboost::simd {

// Adding this leaves a small number rounded, in the low bits of the sum.
inline constexpr double kRounder = 6755399441055744.0;

}  // namespace distboost::simd

#ifdef __AVX2__
#include "simd/pack_avx2.hpp"
#else
#include "simd/pack_scalar.hpp"
#endif

namespace distboost::simd {

inline Pack& operator+=(Pack& a, Pack b) { return a = a + b; }
inline Pack& operator-=(Pack& a, Pack b) { return a = a - b; }
inline Pack& operator*=(Pack& a, Pack b) { return a = a * b; }
inline Mask operator>(Pack a, Pack b) { return b < a; }
inline Mask operator>=(Pack a, Pack b) { return b <= a; }
inline Pack square(Pack x) { return x * x; }

// For a double or a Pack far below 2^51 in size.
template <class Value>
Value nearest_whole(Value x) {
  return (x + kRounder) - kRounder;
}

// Keeps NaN.
inline Pack clamp(Pack x, Pack lower, Pack upper) { return min(max(x, lower), upper); }

// Where one pack lies in a run of rows.
struct WholePack {
  Index first;
  Pack load(const double* values) const { return simd::load(values + first); }
  void store(double* values, Pack x) const { simd::store(values + first, x); }
  Pack valid(Pack x) const { return x; }
};

// The last rows of a run. Spare lanes repeat the first row, so they hold nothing out of range.
struct PartialPack {
  Index first;
  Index count;
  Pack load(const double* values) const {
    double lanes[kLanes];
    for (Index i = 0; i < kLanes; ++i) lanes[i] = values[first + (i < count ? i : 0)];
    return simd::load(lanes);
  }
  void store(double* values, Pack x) const {
    double lanes[kLanes];
    simd::store(lanes, x);
    for (Index i = 0; i < kLanes; ++i) {
      if (i < count) values[first + i] = lanes[i];
    }
  }
  // Zeroes the spare lanes, for sums.
  Pack valid(Pack x) const {
    double lanes[kLanes] = {};
    PartialPack{0, count}.store(lanes, x);
    return simd::load(lanes);
  }
};

// Calls `kernel(at)` for each pack of `rows` rows; `at` is a WholePack or a PartialPack.
template <class Kernel>
void for_each_pack(Index rows, Kernel kernel) {
  Index first = 0;
  for (; first + kLanes <= rows; first += kLanes) kernel(WholePack{first});
  if constexpr (kLanes > 1) {
    if (first < rows) kernel(PartialPack{first, rows - first});
  }
}

}  // namespace distboost::simd
