// The normal distribution, for packs.
#pragma once

#include "math/constants.hpp"
#include "math/dual.hpp"

namespace distboost::math {

// Phi(-x) / phi(x) for x >= 0, to 3e-16: a Chebyshev fit of (x + 5) times it in (5 - x) / (5 + x).
[[gnu::noinline, gnu::const]] inline Pack mills_ratio(Pack x) {
  static constexpr double c[] = {
      1.9280810471531575,      1.66786659518896,        1.2415470615738775,
      0.7859110755465564,      0.4136447157321585,      0.17325473408686237,
      0.05212550242204108,     0.007503282824110726,    -0.001999962068763271,
      -0.0013658591836822514,  -0.00014883252059344195, 0.00012473575030704642,
      4.1812674011026156e-05,  -9.975019887056722e-06,  -6.940506858753588e-06,
      8.364769829555506e-07,   1.0865133209531299e-06,  -9.714014063729512e-08,
      -1.6895078588786814e-07, 1.7716963082651302e-08,  2.3233082810126316e-08,
      -3.314020668482012e-09,  -1.9658975117262993e-09, 3.5573872689803867e-10};
  const Pack inverse = 1.0 / (x + 5.0), u = fma(inverse, 10.0, -1.0), u2 = u * u, u4 = u2 * u2;
  const auto cubic = [&](int i) {
    return fma(fma(u, c[i + 3], c[i + 2]), u2, fma(u, c[i + 1], c[i]));
  };
  const Pack high = fma(fma(cubic(20), u4, cubic(16)), u4, cubic(12));
  return inverse * fma(fma(fma(high, u4, cubic(8)), u4, cubic(4)), u4, cubic(0));
}

// log Phi(z) - log Phi(-z), exact in both tails.
[[gnu::noinline, gnu::const]] inline Sloped logit_of_normal_score(Pack z) {
  const Pack x = abs(z), mills = mills_ratio(x);
  const Pack log_density = fma(x * x, -0.5, -kLogRoot2Pi);
  const Pack slope = 1.0 / (mills * (1.0 - mills * exp(max(log_density, -100.0))));
  const Pack lower = log_density + log(mills * slope * mills);
  return {select(z < 0.0, lower, -lower), slope};
}

// Abramowitz and Stegun 26.2.23 is within 5e-4 of `normal_deviate`.
inline Pack rough_deviate(Pack log_tail) {
  const Pack t = sqrt(log_tail * -2.0), capped = min(t, 1e6);
  return max(t - fma(fma(capped, 0.010328, 0.802853), capped, 2.515517) /
                     fma(fma(fma(capped, 0.001308, 0.189269), capped, 1.432788), capped, 1),
             0.0);
}

// One step of fifth order from that x, whose Mills ratio is m, is enough.
inline Sloped refined_deviate(Pack log_tail, Pack x, Pack m, Pack log_m) {
  // The Mills ratio's derivatives cancel far out, where they no longer count.
  const Pack m1 = select(x < 1e3, fma(x, m, -1.0), -(m * m));
  const Pack m2 = select(x < 1e2, fma(x, m1, m), 0.0),
             m3 = select(x < 30.0, fma(x, m2, m1 + m1), 0);
  const Pack step = m * (fma(x * x, -0.5, -log_tail) + (log_m - kLogRoot2Pi));
  // The deviate solves dx / d(-log_tail) = m(x); these are the terms of its Taylor series.
  const Pack second = m1, third = fma(m, m2, m1 * m1);
  const Pack fourth = fma(m * m, m3, m1 * fma(m * m2, 3.0, third));
  const Pack gap = select(x < 1e6, step / m, 0.0);
  const Pack growth = fma(fma(fourth, gap * (1. / 24), third * (1. / 6)), gap, second * 0.5);
  const Pack slope = fma(fma(fourth, gap * (1. / 6), third * 0.5), gap, second);
  return {fma(select(x < 1e150, step, 0.0), fma(growth, gap, 1.0), x), m * fma(slope, gap, 1.0)};
}

// The x >= 0 with log Phi(-x) = log_tail, and its derivative by -log_tail.
[[gnu::noinline, gnu::const]] inline Sloped normal_deviate(Pack log_tail) {
  const Pack x = rough_deviate(log_tail), m = mills_ratio(x);
  return refined_deviate(log_tail, x, m, log(m));
}

// The standard normal quantile of the probability with this logit, exact in both tails.
[[gnu::noinline, gnu::const]] inline Sloped normal_score_of_logit(Pack logit) {
  const Pack size = abs(logit), odds = exp(max(-size, -100.0));
  const Sloped deviate = normal_deviate(-(size + log1p(odds)));
  return {select(logit < 0.0, -deviate.value, deviate.value), deviate.slope / (1.0 + odds)};
}

// The same in place for up to kBlockRows logits. Short loops keep the processor twice as busy as
// that one long chain.
inline void to_normal_scores(Index rows, double* logits, double* slopes) {
  constexpr Index kPacks = kBlockRows / simd::kLanes;
  Pack logit[kPacks], odds[kPacks], tail[kPacks], x[kPacks], m[kPacks], log_m[kPacks];
  const Index packs = block_count(rows, simd::kLanes);
  simd::for_each_pack(rows, [&](auto at) {
    const Index i = at.first / simd::kLanes;
    logit[i] = at.load(logits), odds[i] = exp(max(-abs(logit[i]), -100.0));
  });
  for (Index i = 0; i < packs; ++i) tail[i] = -(abs(logit[i]) + log1p(odds[i]));
  for (Index i = 0; i < packs; ++i) x[i] = rough_deviate(tail[i]);
  for (Index i = 0; i < packs; ++i) m[i] = mills_ratio(x[i]);
  for (Index i = 0; i < packs; ++i) log_m[i] = log(m[i]);
  simd::for_each_pack(rows, [&](auto at) {
    const Index i = at.first / simd::kLanes;
    const Sloped deviate = refined_deviate(tail[i], x[i], m[i], log_m[i]);
    at.store(logits, select(logit[i] < 0.0, -deviate.value, deviate.value));
    at.store(slopes, deviate.slope / (1.0 + odds[i]));
  });
}

inline void to_logits(Index rows, double* normal_scores, double* slopes) {
  simd::for_each_pack(rows, [=](auto at) {
    const Sloped logit = logit_of_normal_score(at.load(normal_scores));
    at.store(normal_scores, logit.value), at.store(slopes, logit.slope);
  });
}

}  // namespace distboost::math
