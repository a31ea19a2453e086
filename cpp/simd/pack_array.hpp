// PackArray: several Packs that go through a formula side by side. A copula density is one long
// chain of exponentials and logarithms, and a single Pack would leave the processor waiting on
// each.
#pragma once

#include "simd/pack.hpp"

namespace distboost::simd {
inline namespace DISTBOOST_SET {

inline constexpr Index kArrayPacks = kLanes == 8 ? 4 : 8;
inline constexpr Index kArrayRows = kArrayPacks * kLanes;

struct PackArray {
  Pack packs[kArrayPacks];

  PackArray() = default;
  PackArray(double x) {
#pragma GCC unroll 8
    for (Pack& pack : packs) pack = x;
  }
};

struct MaskArray {
  Mask packs[kArrayPacks];
};

template <class Result = PackArray, class Function, class... Arrays>
Result each_pack(Function function, const Arrays&... arrays) {
  Result result;
#pragma GCC unroll 8
  for (Index i = 0; i < kArrayPacks; ++i) result.packs[i] = function(arrays.packs[i]...);
  return result;
}

// Calls `kernel(at)` for each pack, where `at(array)` is that pack of any array.
template <class Kernel>
void for_each_of_array(Kernel kernel) {
#pragma GCC unroll 8
  for (Index i = 0; i < kArrayPacks; ++i) kernel([i](auto& x) -> auto& { return x.packs[i]; });
}

inline PackArray load_array(const double* values) {
  PackArray x;
#pragma GCC unroll 8
  for (Index i = 0; i < kArrayPacks; ++i) x.packs[i] = load(values + i * kLanes);
  return x;
}

inline void store(double* values, const PackArray& x) {
#pragma GCC unroll 8
  for (Index i = 0; i < kArrayPacks; ++i) store(values + i * kLanes, x.packs[i]);
}

inline PackArray operator+(const PackArray& a, const PackArray& b) {
  return each_pack([](auto x, auto y) { return x + y; }, a, b);
}
inline PackArray operator-(const PackArray& a, const PackArray& b) {
  return each_pack([](auto x, auto y) { return x - y; }, a, b);
}
inline PackArray operator*(const PackArray& a, const PackArray& b) {
  return each_pack([](auto x, auto y) { return x * y; }, a, b);
}
inline PackArray operator/(const PackArray& a, const PackArray& b) {
  return each_pack([](auto x, auto y) { return x / y; }, a, b);
}
inline PackArray operator-(const PackArray& a) {
  return each_pack([](auto x) { return -x; }, a);
}
inline PackArray abs(const PackArray& a) {
  return each_pack([](auto x) { return abs(x); }, a);
}
inline PackArray sqrt(const PackArray& a) {
  return each_pack([](auto x) { return sqrt(x); }, a);
}
// Both return `a` if either is NaN.
inline PackArray min(const PackArray& a, const PackArray& b) {
  return each_pack([](auto x, auto y) { return min(x, y); }, a, b);
}
inline PackArray max(const PackArray& a, const PackArray& b) {
  return each_pack([](auto x, auto y) { return max(x, y); }, a, b);
}
inline MaskArray operator<(const PackArray& a, const PackArray& b) {
  return each_pack<MaskArray>([](auto x, auto y) { return x < y; }, a, b);
}
inline PackArray select(const MaskArray& mask, const PackArray& yes, const PackArray& no) {
  return each_pack([](auto m, auto x, auto y) { return select(m, x, y); }, mask, yes, no);
}

// Out of line, to keep the build short. Pure, so that a result nobody stores is not computed.
template <Pack (*function)(Pack)>
[[gnu::noinline, gnu::pure]] PackArray each_in_turn(const PackArray& x) {
  PackArray result;
  for (Index i = 0; i < kArrayPacks; ++i) result.packs[i] = function(x.packs[i]);
  return result;
}

inline PackArray exp(const PackArray& x) { return each_in_turn<inlined::exp>(x); }
inline PackArray expm1(const PackArray& x) { return each_in_turn<inlined::expm1>(x); }
inline PackArray log(const PackArray& x) { return each_in_turn<inlined::log>(x); }
inline PackArray log1p(const PackArray& x) { return each_in_turn<inlined::log1p>(x); }

}  // namespace DISTBOOST_SET
}  // namespace distboost::simd
