// exp, expm1, log and log1p of a Pack, to about one unit in the last place.
// Eigen 3.4 vectorises only two of them. They are out of line, which costs little and halves the
// build, and constant, so that the compiler drops a call that is repeated or unused.
#pragma once

#include "simd/doubles.hpp"

namespace distboost::simd {
inline namespace DISTBOOST_SET {
namespace inlined {

inline constexpr double kLog2High = 6.93147180369123816490e-01;
inline constexpr double kLog2Low = 1.90821492927058770002e-10;
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// exp(x) = power * (1 + excess), for |x| < 708. A `shift` multiplies the power by 2^shift.
struct Exponential {
  Pack power;
  Pack excess;
};

[[gnu::always_inline]] inline Exponential exponential(Pack x, Bits shift = Bits{}) {
  const Pack rounded = fma(x, 1.4426950408889634, kRounder);
  const Pack n = rounded - kRounder;
  const Pack r = fma(n, -kLog2Low, fma(n, -kLog2High, x));
  // Taylor's series to r^13, in Estrin's order for a short dependency chain.
  const Pack r2 = r * r, r4 = r2 * r2;
  const Pack low = fma(fma(r, 1. / 120, 1. / 24), r2, fma(r, 1. / 6, 0.5));
  const Pack middle = fma(fma(r, 1. / 362880, 1. / 40320), r2, fma(r, 1. / 5040, 1. / 720));
  const Pack high =
      fma(fma(r, 1. / 6227020800, 1. / 479001600), r2, fma(r, 1. / 39916800, 1. / 3628800));
  return {from_bits((to_bits(rounded) + shift + 1023) << 52),
          fma(fma(fma(high, r4, middle), r4, low), r2, r)};
}

// For any x, by way of a result that is 2^128 times nearer to one.
[[gnu::noinline, gnu::const]] inline Pack far_exp(Pack x) {
  const Mask is_zero = x < -746.0, is_negative = x < 0.0;
  const Bits shift = to_bits(select(is_negative, kRounder + 128, kRounder - 128));
  const Exponential e = exponential(select(is_zero, 0.0, min(x, 710.0)), shift);
  return fma(e.power, e.excess, e.power) *
         select(is_zero, 0.0, select(is_negative, 0x1p-128, 0x1p128));
}

// x = mantissa * 2^exponent with the mantissa in [sqrt(1/2), sqrt(2)), for a positive normal x.
struct Binary {
  Pack mantissa;
  Pack exponent;
};

[[gnu::always_inline]] inline Binary binary(Pack x) {
  const Bits biased = (to_bits(x) + 0x00095F619980C433) >> 52;
  return {from_bits(to_bits(x) - ((biased - 1023) << 52)),
          from_bits(biased | to_bits(kRounder)) - (kRounder + 1023)};
}

// log(1 + f) + exponent * log 2, by the series of 2 atanh(f / (2 + f)).
[[gnu::always_inline]] inline Pack logarithm(Pack f, Pack exponent) {
  const Pack s = f / (f + 2.0), z = s * s, z2 = z * z, z4 = z2 * z2;
  const Pack low = fma(fma(z, 2. / 9, 2. / 7), z2, fma(z, 2. / 5, 2. / 3));
  const Pack middle = fma(fma(z, 2. / 17, 2. / 15), z2, fma(z, 2. / 13, 2. / 11));
  const Pack series = fma(fma(z4, 2. / 19, middle), z4, low);
  return fma(exponent, 0.6931471805599453, fma(s, fma(series, z, -f), f));
}

// Replaces `fast` where x is not positive, normal and finite.
[[gnu::noinline, gnu::const]] inline Pack far_log(Pack x, Pack fast) {
  const Mask is_tiny = x < 1e-307;
  const Binary b = binary(select(is_tiny, x, 1.0) * 0x1p128);
  const Pack positive = select(is_tiny, logarithm(b.mantissa - 1.0, b.exponent - 128.0), fast);
  const Pack rest = select(x == 0.0, -kInfinity, std::numeric_limits<double>::quiet_NaN());
  return select(x > 0.0, select(x == kInfinity, x, positive), rest);
}

[[gnu::always_inline]] inline Pack exp(Pack x) {
  const Exponential e = exponential(x);
  const Pack fast = fma(e.power, e.excess, e.power);
  const Mask is_far = abs(x) > 708.0;
  return any(is_far) ? select(is_far, far_exp(x), fast) : fast;
}

[[gnu::always_inline]] inline Pack expm1(Pack x) {
  const Exponential e = exponential(max(x, -100.0));
  const Pack fast = fma(e.power, e.excess, e.power - 1.0);
  return any(x > 708.0) ? select(x > 708.0, far_exp(x), fast) : fast;
}

[[gnu::always_inline]] inline Pack log(Pack x) {
  const Binary b = binary(x);
  const Pack fast = logarithm(b.mantissa - 1.0, b.exponent);
  return all((x >= 1e-307) & (x < kInfinity)) ? fast : far_log(x, fast);
}

[[gnu::always_inline]] inline Pack log1p(Pack x) {
  const Binary b = binary(x + 1.0);
  // Near zero x itself is exact, where (1 + x) - 1 is not.
  const Pack fast = logarithm(select(b.exponent == 0.0, x, b.mantissa - 1.0), b.exponent);
  return all((x > -1.0) & (x < kInfinity)) ? fast : far_log(x + 1.0, fast);
}

}  // namespace inlined

[[gnu::noinline, gnu::const]] inline Pack exp(Pack x) { return inlined::exp(x); }
[[gnu::noinline, gnu::const]] inline Pack expm1(Pack x) { return inlined::expm1(x); }
[[gnu::noinline, gnu::const]] inline Pack log(Pack x) { return inlined::log(x); }
[[gnu::noinline, gnu::const]] inline Pack log1p(Pack x) { return inlined::log1p(x); }

}  // namespace DISTBOOST_SET
}  // namespace distboost::simd
