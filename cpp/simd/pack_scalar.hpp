// The baseline Pack: one double and the C library. Include simd/pack.hpp instead.
#pragma once

#include <cmath>

#include "base/view.hpp"

namespace distboost::simd {

inline constexpr Index kLanes = 1;

struct Pack {
  double v;
  Pack() = default;
  Pack(double x) : v(x) {}
};

struct Mask {
  bool v;
};

inline Pack load(const double* values) { return *values; }
inline void store(double* values, Pack x) { *values = x.v; }
inline double sum(Pack x) { return x.v; }

inline Pack operator+(Pack a, Pack b) { return a.v + b.v; }
inline Pack operator-(Pack a, Pack b) { return a.v - b.v; }
inline Pack operator*(Pack a, Pack b) { return a.v * b.v; }
inline Pack operator/(Pack a, Pack b) { return a.v / b.v; }
inline Pack operator-(Pack a) { return -a.v; }
inline Pack fma(Pack a, Pack b, Pack c) { return a.v * b.v + c.v; }
inline Pack abs(Pack x) { return std::abs(x.v); }
inline Pack sqrt(Pack x) { return std::sqrt(x.v); }
// Both return `a` if either is NaN.
inline Pack min(Pack a, Pack b) { return b.v < a.v ? b : a; }
inline Pack max(Pack a, Pack b) { return b.v > a.v ? b : a; }

inline Mask operator<(Pack a, Pack b) { return {a.v < b.v}; }
inline Mask operator<=(Pack a, Pack b) { return {a.v <= b.v}; }
inline Mask operator==(Pack a, Pack b) { return {a.v == b.v}; }
inline Mask operator&(Mask a, Mask b) { return {a.v && b.v}; }
inline Mask operator|(Mask a, Mask b) { return {a.v || b.v}; }
inline bool any(Mask mask) { return mask.v; }
inline bool all(Mask mask) { return mask.v; }
inline Pack select(Mask mask, Pack yes, Pack no) { return mask.v ? yes : no; }

inline Pack exp(Pack x) { return std::exp(x.v); }
inline Pack expm1(Pack x) { return std::expm1(x.v); }
inline Pack log(Pack x) { return std::log(x.v); }
inline Pack log1p(Pack x) { return std::log1p(x.v); }

}  // namespace distboost::simd
