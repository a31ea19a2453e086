// The AVX2 Pack. Include simd/pack.hpp instead.
// Eigen 3.4 vectorises neither log1p, expm1 nor select, and copula densities are made of them.
#pragma once

#include <immintrin.h>

#include <cmath>
#include <limits>

#include "base/view.hpp"

namespace distboost::simd {

inline constexpr Index kLanes = 4;

struct Pack {
  __m256d v;
  Pack() = default;
  Pack(__m256d x) : v(x) {}
  Pack(double x) : v(_mm256_set1_pd(x)) {}
};

struct Mask {
  __m256d v;
};

inline Pack load(const double* values) { return _mm256_loadu_pd(values); }
inline void store(double* values, Pack x) { _mm256_storeu_pd(values, x.v); }
inline double sum(Pack x) { return (x.v[0] + x.v[2]) + (x.v[1] + x.v[3]); }

inline Pack operator+(Pack a, Pack b) { return _mm256_add_pd(a.v, b.v); }
inline Pack operator-(Pack a, Pack b) { return _mm256_sub_pd(a.v, b.v); }
inline Pack operator*(Pack a, Pack b) { return _mm256_mul_pd(a.v, b.v); }
inline Pack operator/(Pack a, Pack b) { return _mm256_div_pd(a.v, b.v); }
inline Pack operator-(Pack a) { return _mm256_xor_pd(a.v, _mm256_set1_pd(-0.0)); }
inline Pack fma(Pack a, Pack b, Pack c) { return _mm256_fmadd_pd(a.v, b.v, c.v); }
inline Pack abs(Pack x) { return _mm256_andnot_pd(_mm256_set1_pd(-0.0), x.v); }
inline Pack sqrt(Pack x) { return _mm256_sqrt_pd(x.v); }
// Both return `a` if either is NaN.
inline Pack min(Pack a, Pack b) { return _mm256_min_pd(b.v, a.v); }
inline Pack max(Pack a, Pack b) { return _mm256_max_pd(b.v, a.v); }

inline Mask operator<(Pack a, Pack b) { return {_mm256_cmp_pd(a.v, b.v, _CMP_LT_OQ)}; }
inline Mask operator<=(Pack a, Pack b) { return {_mm256_cmp_pd(a.v, b.v, _CMP_LE_OQ)}; }
inline Mask operator==(Pack a, Pack b) { return {_mm256_cmp_pd(a.v, b.v, _CMP_EQ_OQ)}; }
inline Mask operator&(Mask a, Mask b) { return {_mm256_and_pd(a.v, b.v)}; }
inline Mask operator|(Mask a, Mask b) { return {_mm256_or_pd(a.v, b.v)}; }
inline bool any(Mask mask) { return _mm256_movemask_pd(mask.v) != 0; }
inline bool all(Mask mask) { return _mm256_movemask_pd(mask.v) == 0xF; }
inline Pack select(Mask mask, Pack yes, Pack no) { return _mm256_blendv_pd(no.v, yes.v, mask.v); }

namespace detail {

inline constexpr double kLog2High = 6.93147180369123816490e-01;
inline constexpr double kLog2Low = 1.90821492927058770002e-10;

// Lanes outside the fast path's range are rare, and go to the C library.
[[gnu::noinline, gnu::cold]] inline Pack patch(Pack x, Pack fast, Mask in_range,
                                               double (*exact)(double)) {
  const Pack slow = _mm256_setr_pd(exact(x.v[0]), exact(x.v[1]), exact(x.v[2]), exact(x.v[3]));
  return select(in_range, fast, slow);
}

// exp(x) = power * (1 + excess), for |x| < 708.
struct Exponential {
  Pack power;
  Pack excess;
};

[[gnu::always_inline]] inline Exponential exponential(Pack x) {
  const Pack rounded = fma(x, 1.4426950408889634, kRounder);
  const Pack n = rounded - kRounder;
  const Pack r = fma(n, -kLog2Low, fma(n, -kLog2High, x));
  // Taylor's series to r^13, in Estrin's order for a short dependency chain.
  const Pack r2 = r * r, r4 = r2 * r2;
  const Pack low = fma(fma(r, 1. / 120, 1. / 24), r2, fma(r, 1. / 6, 0.5));
  const Pack middle = fma(fma(r, 1. / 362880, 1. / 40320), r2, fma(r, 1. / 5040, 1. / 720));
  const Pack high =
      fma(fma(r, 1. / 6227020800, 1. / 479001600), r2, fma(r, 1. / 39916800, 1. / 3628800));
  const __m256i exponent =
      _mm256_add_epi64(_mm256_castpd_si256(rounded.v), _mm256_set1_epi64x(1023));
  return {_mm256_castsi256_pd(_mm256_slli_epi64(exponent, 52)),
          fma(fma(fma(high, r4, middle), r4, low), r2, r)};
}

// x = mantissa * 2^exponent with the mantissa in [sqrt(1/2), sqrt(2)), for a positive normal x.
struct Binary {
  Pack mantissa;
  Pack exponent;
};

[[gnu::always_inline]] inline Binary binary(Pack x) {
  const __m256i bits = _mm256_castpd_si256(x.v);
  const __m256i biased =
      _mm256_srli_epi64(_mm256_add_epi64(bits, _mm256_set1_epi64x(0x00095F619980C433)), 52);
  const __m256i scale = _mm256_slli_epi64(_mm256_sub_epi64(biased, _mm256_set1_epi64x(1023)), 52);
  const Pack shifted = _mm256_or_pd(_mm256_castsi256_pd(biased), _mm256_set1_pd(kRounder));
  return {_mm256_castsi256_pd(_mm256_sub_epi64(bits, scale)), shifted - (kRounder + 1023)};
}

// log(1 + f) + exponent * log 2, by the series of 2 atanh(f / (2 + f)).
[[gnu::always_inline]] inline Pack logarithm(Pack f, Pack exponent) {
  const Pack s = f / (f + 2.0), z = s * s, z2 = z * z, z4 = z2 * z2;
  const Pack low = fma(fma(z, 2. / 9, 2. / 7), z2, fma(z, 2. / 5, 2. / 3));
  const Pack middle = fma(fma(z, 2. / 17, 2. / 15), z2, fma(z, 2. / 13, 2. / 11));
  const Pack series = fma(fma(z4, 2. / 19, middle), z4, low);
  return fma(exponent, 0.6931471805599453, fma(s, fma(series, z, -f), f));
}

}  // namespace detail

[[gnu::always_inline]] inline Pack exp(Pack x) {
  const detail::Exponential e = detail::exponential(x);
  const Pack fast = fma(e.power, e.excess, e.power);
  const Mask in_range = abs(x) < 708.0;
  return all(in_range) ? fast : detail::patch(x, fast, in_range, std::exp);
}

[[gnu::always_inline]] inline Pack expm1(Pack x) {
  const detail::Exponential e = detail::exponential(x);
  const Pack fast = fma(e.power, e.excess, e.power - 1.0);
  const Mask in_range = abs(x) < 708.0;
  return all(in_range) ? fast : detail::patch(x, fast, in_range, std::expm1);
}

[[gnu::always_inline]] inline Pack log(Pack x) {
  const detail::Binary b = detail::binary(x);
  const Pack fast = detail::logarithm(b.mantissa - 1.0, b.exponent);
  const Mask in_range = (Pack(1e-307) < x) & (x < 1e307);
  return all(in_range) ? fast : detail::patch(x, fast, in_range, std::log);
}

[[gnu::always_inline]] inline Pack log1p(Pack x) {
  const detail::Binary b = detail::binary(x + 1.0);
  // Near zero x itself is exact, where (1 + x) - 1 is not.
  const Pack fast = detail::logarithm(select(b.exponent == 0.0, x, b.mantissa - 1.0), b.exponent);
  const Mask in_range = (Pack(-1.0) < x) & (x < 1e307);
  return all(in_range) ? fast : detail::patch(x, fast, in_range, std::log1p);
}

}  // namespace distboost::simd
