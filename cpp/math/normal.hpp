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

inline Pack normal_cdf(Pack z) {
  const Pack tail = mills_ratio(abs(z)) * exp(fma(z * z, -0.5, -kLogRoot2Pi));
  return select(z < 0.0, tail, 1.0 - tail);
}

// log Phi(z) - log Phi(-z), exact in both tails.
[[gnu::noinline, gnu::const]] inline Sloped logit_of_normal_score(Pack z) {
  const Pack x = abs(z), mills = mills_ratio(x);
  const Pack log_density = fma(x * x, -0.5, -kLogRoot2Pi);
  const Pack slope = 1.0 / (mills * (1.0 - mills * exp(max(log_density, -100.0))));
  const Pack lower = log_density + log(mills * slope * mills);
  return {select(z < 0.0, lower, -lower), slope};
}

// The x >= 0 with log Phi(-x) = log_tail, and its derivative by -log_tail.
[[gnu::noinline, gnu::const]] inline Sloped normal_deviate(Pack log_tail) {
  // Abramowitz and Stegun 26.2.23 is within 5e-4, and one step of fifth order is then enough.
  const Pack t = sqrt(log_tail * -2.0), capped = min(t, 1e6);
  const Pack x = max(t - fma(fma(capped, 0.010328, 0.802853), capped, 2.515517) /
                             fma(fma(fma(capped, 0.001308, 0.189269), capped, 1.432788), capped, 1),
                     0.0);
  // The Mills ratio's derivatives cancel far out, where they no longer count.
  const Pack m = mills_ratio(x), m1 = select(x < 1e3, fma(x, m, -1.0), -(m * m));
  const Pack m2 = select(x < 1e2, fma(x, m1, m), 0.0),
             m3 = select(x < 30.0, fma(x, m2, m1 + m1), 0);
  const Pack step = m * (fma(x * x, -0.5, -log_tail) + (log(m) - kLogRoot2Pi));
  // The deviate solves dx / d(-log_tail) = m(x); these are the terms of its Taylor series.
  const Pack second = m1, third = fma(m, m2, m1 * m1);
  const Pack fourth = fma(m * m, m3, m1 * fma(m * m2, 3.0, third));
  const Pack gap = select(x < 1e6, step / m, 0.0);
  const Pack growth = fma(fma(fourth, gap * (1. / 24), third * (1. / 6)), gap, second * 0.5);
  const Pack slope = fma(fma(fourth, gap * (1. / 6), third * 0.5), gap, second);
  return {fma(select(x < 1e150, step, 0.0), fma(growth, gap, 1.0), x), m * fma(slope, gap, 1.0)};
}

inline Pack root_of_logit(Pack z) { return sqrt(sqrt(1.0 / fma(z, z, 16.0))); }

// The standard normal quantile of the probability with the logit z, exact in both tails.
[[gnu::always_inline]] inline Sloped normal_score_of_logit(Pack z, Pack r) {
  // Up to |z| = 35, the score over z r as a Chebyshev fit in 6 r - 2 for r = (z^2 + 16)^(-1/4). It
  // is exact to 5e-16.
  static constexpr double c[] = {
      1.2719487103826597,      -0.06804890316687887,   0.031270492728283576,
      0.013605665117317992,    0.0006710351036493391,  0.002017239238473277,
      0.0013498339594280866,   0.00024123789545369573, -4.152529650739629e-05,
      0.00020871285259123245,  0.00011060123592744877, -6.812860905552278e-05,
      1.9440248538353947e-05,  4.718965474084677e-05,  -2.492623217504012e-05,
      -2.707113734847139e-06,  1.7308420130658345e-05, -9.143632763639924e-06,
      -1.5603828405864087e-06, 7.2370894243079205e-06, -4.033525620666864e-06,
      -1.831459488444468e-06,  3.1076442871877e-06,    -2.9636866752660164e-07,
      -1.0156419707180913e-06, 3.1243776081753697e-07, 1.4134830316116916e-07,
      -5.661176624301763e-08};
  const Pack t = fma(r, 6.0, -2.0), t2 = t * t, t4 = t2 * t2;
  // Horner's rule in t^4, as each of its steps waits on the last.
  Pack fit = 0.0, by_t = 0.0;
#pragma GCC unroll 7
  for (int n = 24; n >= 0; n -= 4) {
    const auto cubic = [&](auto k) {
      return fma(fma(t, k(n + 3), k(n + 2)), t2, fma(t, k(n + 1), k(n)));
    };
    fit = fma(fit, t4, cubic([](int i) { return c[i]; }));
    by_t = fma(by_t, t4, cubic([](int i) { return i < 27 ? (i + 1) * c[i + 1] : 0; }));
  }
  const Sloped near{z * r * fit, r * fma(square(z * r * r), fma(-3.0 * r, by_t, -0.5 * fit), fit)};
  const Mask is_far = abs(z) > 35.0;
  if (!any(is_far)) return near;
  const Sloped far = normal_deviate(-max(abs(z), 35.0));
  return {select(is_far, select(z < 0.0, -far.value, far.value), near.value),
          select(is_far, far.slope, near.slope)};
}

[[gnu::noinline, gnu::const]] inline Sloped normal_score_of_logit(Pack z) {
  return normal_score_of_logit(z, root_of_logit(z));
}

// These two work in place. Two short loops keep the processor busier than one long one.
[[gnu::noinline]] inline void to_normal_scores(Index rows, double* logits, double* slopes) {
  simd::for_each_pack(rows, [=](auto at) { at.store(slopes, root_of_logit(at.load(logits))); });
  simd::for_each_costly_pack(rows, [=](simd::AnyPack at) {
    const Sloped score = normal_score_of_logit(at.load(logits), at.load(slopes));
    at.store(logits, score.value), at.store(slopes, score.slope);
  });
}

inline void to_logits(Index rows, double* normal_scores, double* slopes) {
  simd::for_each_pack(rows, [=](auto at) {
    const Sloped logit = logit_of_normal_score(at.load(normal_scores));
    at.store(normal_scores, logit.value), at.store(slopes, logit.slope);
  });
}

}  // namespace distboost::math
