// The gamma function and the normal distribution, on the log scale. T is Pack or a Dual.
#pragma once

#include "math/elementary.hpp"
#include "math/normal.hpp"

namespace distboost::math {

namespace sloped {
[[gnu::noinline, gnu::const]] Sloped stirling_error(Pack x);
[[gnu::noinline, gnu::const]] Sloped mills_decline(Pack x);
}  // namespace sloped

// lgamma(x) less Stirling's (x - 1/2) log x - x + log sqrt(2 pi). Densities written with it keep
// their digits as a shape parameter grows without limit.
template <class T>
T stirling_error(const T& x) {
  return chain(sloped::stirling_error(value(x)), x);
}

template <class T>
T log_gamma(const T& x) {
  const Sloped error = sloped::stirling_error(value(x));
  const Pack at = value(x), log_x = log(at);
  return chain(error.value + fma(at - 0.5, log_x, -at) + kLogRoot2Pi,
               error.slope + log_x - 0.5 / at, x);
}

inline Pack digamma(Pack x) { return log_gamma(Dual<0>::variable(x, 0)).slope[0]; }

// trigamma(x) - 1 / x, which for large x is lost in that difference.
[[gnu::noinline, gnu::const]] Pack trigamma_excess(Pack x);

inline Pack trigamma(Pack x) { return trigamma_excess(x) + 1.0 / x; }

// The log density of Student's t at zero.
template <class T>
T t_log_peak(const T& df) {
  const Dual<0> n = Dual<0>::variable(value(df), 0);
  const Dual<0> peak = stirling_error(0.5 * n + 0.5) - stirling_error(0.5 * n) +
                       0.5 * (n * log1p(1.0 / n) - 1.0) - kLogRoot2Pi;
  return chain(peak.value, peak.slope[0], df);
}

// 1 - x Phi(-x) / phi(x), for x >= 0.
template <class T>
T mills_decline(const T& x) {
  return chain(sloped::mills_decline(value(x)), x);
}

// Phi(-x) / phi(x), for x >= 0.
template <class T>
T mills(const T& x) {
  return chain(mills_ratio(value(x)), -mills_decline(value(x)), x);
}

template <class T>
T normal_log_density(const T& z) {
  return chain(fma(value(z) * value(z), -0.5, -kLogRoot2Pi), -value(z), z);
}

template <class T>
LogTails<T> normal_tails(const T& z) {
  const Pack x = abs(value(z)), ratio = mills_ratio(x);
  const Mask is_lower = value(z) < 0.0;
  const Pack tail = select(x == 0.0, -kLog2, normal_log_density(x) + log(ratio));
  return from_tail(is_lower, chain(tail, select(is_lower, 1.0, -1.0) / ratio, z));
}

// The inverse of normal_tails.
inline Pack normal_score(const LogTails<Pack>& tails) {
  const Pack tail = min(tails.lower, tails.upper);
  const Pack size = select(tail == -kLog2, 0.0, normal_deviate(tail).value);
  return select(tails.lower < tails.upper, -size, size);
}

}  // namespace distboost::math
