// Special functions on the log scale, for T = double or Dual.
#pragma once

#include "math/elementary.hpp"

namespace distboost::math {

template <class T>
T log_gamma(const T& x);

// lgamma(x) less Stirling's (x - 1/2) log x - x + log sqrt(2 pi).
template <class T>
T stirling_error(const T& x);

double digamma(double x);
double trigamma(double x);

// trigamma(x) - 1 / x, which for large x is lost in that difference.
double trigamma_excess(double x);

// Phi(-x) / phi(x), for x >= 0.
template <class T>
T mills_ratio(const T& x);

// 1 - x mills_ratio(x), which is minus its derivative.
template <class T>
T mills_decline(const T& x) {
  static constexpr double kSeries[] = {1, -3, 15, -105, 945, -10395, 135135, -2027025};
  if (value(x) < 30) return 1 - x * mills_ratio(x);
  const T inverse_square = 1 / (x * x);
  return inverse_square * polynomial(inverse_square, kSeries);
}

template <class T>
T normal_log_density(const T& z) {
  return -0.5 * z * z - kLogRoot2Pi;
}

template <class T>
LogTails<T> normal_tails(const T& z);

// The inverse of normal_tails.
template <class T>
T normal_score(const LogTails<T>& tails);

// The log density and the tails of t = log(G / a), where G is gamma with shape a and scale 1.
template <class T>
T log_gamma_density(const T& a, const T& t);
template <class T>
LogTails<T> gamma_tails(const T& a, const T& t);

// The same for w = t / k with a = 1 / k^2. They are smooth through k = 0, where w is normal.
template <class T>
T standard_log_gamma_density(const T& k, const T& w);
template <class T>
LogTails<T> standard_log_gamma_tails(const T& k, const T& w);

// The log density and the tails of t = logit X, where X is beta with shapes a and b.
template <class T>
T logit_beta_density(const T& a, const T& b, const T& t);
template <class T>
LogTails<T> beta_tails(const T& a, const T& b, const T& t);

}  // namespace distboost::math
