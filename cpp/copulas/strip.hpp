// Strip: several Packs that go through a formula side by side. A copula density is one long chain
// of exponentials and logarithms, and a single Pack would leave the processor waiting on each.
#pragma once

#include "math/simd.hpp"

namespace distboost::copulas {

inline constexpr Index kStripPacks = simd::kLanes == 1 ? 1 : 8;
inline constexpr Index kStripRows = kStripPacks * simd::kLanes;

struct Strip {
  simd::Pack packs[kStripPacks];

  Strip() = default;
  Strip(double x) {
    for (simd::Pack& pack : packs) pack = x;
  }
};

struct StripMask {
  simd::Mask packs[kStripPacks];
};

template <class Result = Strip, class Function, class... Strips>
Result each_pack(Function function, const Strips&... strips) {
  Result result;
  for (Index i = 0; i < kStripPacks; ++i) result.packs[i] = function(strips.packs[i]...);
  return result;
}

inline Strip load(const double* values) {
  Strip x;
  for (Index i = 0; i < kStripPacks; ++i) x.packs[i] = simd::load(values + i * simd::kLanes);
  return x;
}

inline void store(double* values, const Strip& x) {
  for (Index i = 0; i < kStripPacks; ++i) simd::store(values + i * simd::kLanes, x.packs[i]);
}

inline Strip operator+(const Strip& a, const Strip& b) {
  return each_pack([](auto x, auto y) { return x + y; }, a, b);
}
inline Strip operator-(const Strip& a, const Strip& b) {
  return each_pack([](auto x, auto y) { return x - y; }, a, b);
}
inline Strip operator*(const Strip& a, const Strip& b) {
  return each_pack([](auto x, auto y) { return x * y; }, a, b);
}
inline Strip operator/(const Strip& a, const Strip& b) {
  return each_pack([](auto x, auto y) { return x / y; }, a, b);
}
inline Strip operator-(const Strip& a) {
  return each_pack([](auto x) { return -x; }, a);
}
inline Strip abs(const Strip& a) {
  return each_pack([](auto x) { return simd::abs(x); }, a);
}
// Both return `a` if either is NaN.
inline Strip min(const Strip& a, const Strip& b) {
  return each_pack([](auto x, auto y) { return simd::min(x, y); }, a, b);
}
inline Strip max(const Strip& a, const Strip& b) {
  return each_pack([](auto x, auto y) { return simd::max(x, y); }, a, b);
}
inline StripMask operator<(const Strip& a, const Strip& b) {
  return each_pack<StripMask>([](auto x, auto y) { return x < y; }, a, b);
}
inline Strip select(const StripMask& mask, const Strip& yes, const Strip& no) {
  return each_pack([](auto m, auto x, auto y) { return simd::select(m, x, y); }, mask, yes, no);
}

// Out of line, to keep the build short. Pure, so that a result nobody stores is not computed.
[[gnu::pure]] Strip exp(const Strip& x);
[[gnu::pure]] Strip expm1(const Strip& x);
[[gnu::pure]] Strip log(const Strip& x);
[[gnu::pure]] Strip log1p(const Strip& x);

}  // namespace distboost::copulas
