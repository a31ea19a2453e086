// The gamma and beta distributions: both tails in logs, with derivatives by every argument.
// A shape may be a Pack beside Duals. Lanes whose `t` is NaN cost nothing.
#pragma once

#include "math/special.hpp"

namespace distboost::math {

// The log of one tail. Unless it `is_whole`, that of the density is yet to be added.
template <class T>
struct Tail {
  T log;
  Mask is_lower;
  Mask is_whole;
};

// L is Pack, or a Dual by the arguments.
namespace local {
template <class L>
[[gnu::noinline]] Tail<L> gamma_tail(Pack a, Pack t);
template <class L>
[[gnu::noinline]] Tail<L> uniform_gamma_tail(Pack k, Pack w);
template <class L>
[[gnu::noinline]] Tail<L> beta_tail(Pack a, Pack b, Pack t);
template <class L>
[[gnu::noinline]] L logit_beta_density(Pack a, Pack b, Pack t);
}  // namespace local

// The sum of x^n / (a (a + 1) ... (a + n)), which is the lower tail at x over the density of log x,
// with the slope of its log in log a. Unless x < 0.75 a, x must be at most a few hundred.
template <bool kSlope>
[[gnu::noinline]] Sloped gamma_series(Pack a, Pack x);

// Where Temme's expansion is exact to rounding.
inline constexpr double kLargeShape = 200, kNearMean = 0.35;

// The log density of t = log(G / a), where G is gamma with shape a and scale 1.
template <class T>
T log_gamma_density(const T& a, const T& log_a, const T& t) {
  return 0.5 * log_a - kLogRoot2Pi - stirling_error(a) - a * exp_excess(t);
}

// The smaller tail there, or one that is not near one.
template <class A, class T>
Tail<T> gamma_tail(const A& a, const T& t, const T& log_density) {
  const auto own = local::gamma_tail<Local<T, 2>>(value(a), value(t));
  return {compose(own.log, a, t) + select(own.is_whole, 0.0, log_density), own.is_lower,
          own.is_whole};
}

// The log density of t = logit X, where X is beta with shapes a and b.
template <class A, class B, class T>
T logit_beta_density(const A& a, const B& b, const T& t) {
  return compose(local::logit_beta_density<Local<T, 3>>(value(a), value(b), value(t)), a, b, t);
}

template <class A, class B, class T>
Tail<T> beta_tail(const A& a, const B& b, const T& t, const T& log_density) {
  const auto own = local::beta_tail<Local<T, 3>>(value(a), value(b), value(t));
  return {compose(own.log, a, b, t) + select(own.is_whole, 0.0, log_density), own.is_lower,
          own.is_whole};
}

template <class T>
LogTails<T> both(const Tail<T>& tail) {
  return from_tail(tail.is_lower, tail.log);
}

// The same for w = t / k with a = 1 / k^2. They are smooth through k = 0, where w is normal.
template <class T>
T standard_log_gamma_density(const T& k, const T& w) {
  const T k2 = k * k;
  const T error = select(value(k2) < 1e-8, k2 * (1. / 12), stirling_error(1.0 / k2));
  return -kLogRoot2Pi - error - w * w * exp_remainder(k * w);
}

template <class T>
LogTails<T> standard_log_gamma_tails(const T& k, const T& w, const T& log_density) {
  const T t = k * w;
  const Mask is_near = (square(value(k)) * kLargeShape < 1.0) & (abs(value(t)) < kNearMean);
  Tail<T> tail = gamma_tail(1.0 / (k * k), only(~is_near, t), log_density - log(abs(k)));
  tail.is_lower = tail.is_lower ^ (value(k) < 0.0);
  replace(tail.log, is_near, [&] {
    return compose(local::uniform_gamma_tail<Local<T, 2>>(value(k), value(w)).log, k, w);
  });
  return from_tail((is_near & (value(w) < 0.0)) | (~is_near & tail.is_lower), tail.log);
}

}  // namespace distboost::math
