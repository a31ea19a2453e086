// Pack: as many doubles as a register holds, so that a kernel is written once for every width.
// Include simd/pack.hpp instead.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/view.hpp"
#include "simd/registers.hpp"

namespace distboost::simd {
inline namespace DISTBOOST_SET {

inline constexpr Index kLanes = sizeof(native::Doubles) / sizeof(double);

// Adding this leaves a small number rounded, in the low bits of the sum.
inline constexpr double kRounder = 6755399441055744.0;

struct Pack {
  native::Doubles v;
  Pack() = default;
  Pack(native::Doubles x) : v(x) {}
  Pack(double x) : v(x - native::Doubles{}) {}
  double operator[](Index lane) const { return v[lane]; }
};

struct Mask {
  native::Truths v;
};

using Bits [[gnu::vector_size(sizeof(Pack))]] = std::uint64_t;

inline Bits to_bits(Pack x) { return Bits(x.v); }
inline Pack from_bits(Bits x) { return native::Doubles(x); }

// Unlike memcpy, a store through this type is known to change only doubles.
using Unaligned [[gnu::vector_size(sizeof(Pack)), gnu::aligned(8)]] = double;

inline Pack load(const double* values) { return load_as<native::Doubles>(values); }
inline void store(double* values, Pack x) { *reinterpret_cast<Unaligned*>(values) = x.v; }

inline Pack operator+(Pack a, Pack b) { return a.v + b.v; }
inline Pack operator-(Pack a, Pack b) { return a.v - b.v; }
inline Pack operator*(Pack a, Pack b) { return a.v * b.v; }
inline Pack operator/(Pack a, Pack b) { return a.v / b.v; }
inline Pack operator-(Pack a) { return -a.v; }
inline Pack& operator+=(Pack& a, Pack b) { return a = a + b; }
inline Pack& operator-=(Pack& a, Pack b) { return a = a - b; }
inline Pack& operator*=(Pack& a, Pack b) { return a = a * b; }

inline Pack fma(Pack a, Pack b, Pack c) { return native::fma(a.v, b.v, c.v); }
inline Pack square(Pack x) { return x * x; }
inline Pack abs(Pack x) { return from_bits(to_bits(x) & ~to_bits(-0.0)); }
inline Pack sqrt(Pack x) { return native::sqrt(x.v); }
// Both return `a` if either is NaN, so `clamp` keeps NaN.
inline Pack min(Pack a, Pack b) { return native::min(a.v, b.v); }
inline Pack max(Pack a, Pack b) { return native::max(a.v, b.v); }
inline Pack clamp(Pack x, Pack lower, Pack upper) { return min(max(x, lower), upper); }

inline Mask operator<(Pack a, Pack b) { return {native::less(a.v, b.v)}; }
inline Mask operator<=(Pack a, Pack b) { return {native::less_equal(a.v, b.v)}; }
inline Mask operator==(Pack a, Pack b) { return {native::equal(a.v, b.v)}; }
inline Mask operator>(Pack a, Pack b) { return b < a; }
inline Mask operator>=(Pack a, Pack b) { return b <= a; }
inline Mask operator&(Mask a, Mask b) { return {native::Truths(a.v & b.v)}; }
inline Mask operator|(Mask a, Mask b) { return {native::Truths(a.v | b.v)}; }
inline Mask operator^(Mask a, Mask b) { return {native::Truths(a.v ^ b.v)}; }
inline Mask operator~(Mask a) { return {native::Truths(~a.v)}; }
inline bool any(Mask mask) { return native::any(mask.v); }
inline bool all(Mask mask) { return native::all(mask.v); }
inline Pack select(Mask mask, Pack yes, Pack no) { return native::select(mask.v, yes.v, no.v); }

inline Pack floor(Pack x) {
  // Adding 2^52 rounds to a whole number, and all larger numbers are whole.
  const Pack size = select(x < 0.0, -0x1p52, 0x1p52), near = (x + size) - size;
  return select(abs(x) < 0x1p52, near - select(near > x, 1.0, 0.0), x);
}

// Halves are added to each other, until one lane is left.
template <Index kStep = 1>
inline double sum(Pack x, Index lane = 0) {
  if constexpr (kStep == kLanes)
    return x[lane];
  else
    return sum<2 * kStep>(x, lane) + sum<2 * kStep>(x, lane + kStep);
}

// For a double or a Pack far below 2^51 in size.
template <class Value>
Value nearest_whole(Value x) {
  return (x + kRounder) - kRounder;
}

}  // namespace DISTBOOST_SET
}  // namespace distboost::simd
