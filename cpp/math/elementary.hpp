// Elementary functions in forms that neither cancel nor overflow. T is double or Dual.
#pragma once

#include <cstddef>

#include "math/constants.hpp"
#include "math/dual.hpp"

namespace distboost::math {

template <class T>
T square(const T& x) {
  return x * x;
}

// The coefficients start with the constant.
template <class T, std::size_t N>
T polynomial(const T& x, const double (&coefficients)[N]) {
  double sum = coefficients[N - 1], slope = 0;
  for (std::size_t i = N - 1; i-- > 0;) {
    slope = slope * value(x) + sum;
    sum = sum * value(x) + coefficients[i];
  }
  return chain(sum, slope, x);
}

// log(1 + exp x)
template <class T>
T softplus(const T& x) {
  return value(x) > 0 ? x + log1p(exp(-x)) : log1p(exp(x));
}

template <class T>
T expit(const T& x) {
  if (value(x) > 0) return 1 / (1 + exp(-x));
  const T odds = exp(x);
  return odds / (1 + odds);
}

template <class T>
T log_cosh(const T& x) {
  return abs(x) + log1p(exp(-2 * abs(x))) - kLog2;
}

// log(1 - exp x), for x <= 0.
template <class T>
T log_complement(const T& x) {
  if (value(x) >= 0) return -kInfinity;
  if (value(x) < -750) return 0.0;
  return value(x) > -kLog2 ? log(-expm1(x)) : log1p(-exp(x));
}

// log(exp x + exp y)
template <class T>
T log_add(const T& x, const T& y) {
  if (value(x) < value(y)) return log_add(y, x);
  return value(y) == -kInfinity ? x : x + log1p(exp(y - x));
}

// (exp x - 1 - x) / x^2
template <class T>
T exp_remainder(const T& x) {
  static constexpr double kSeries[] = {
      1. / 2,     1. / 6,      1. / 24,      1. / 120,      1. / 720,       1. / 5040,
      1. / 40320, 1. / 362880, 1. / 3628800, 1. / 39916800, 1. / 479001600, 1. / 6227020800};
  return abs(value(x)) < 0.25 ? polynomial(x, kSeries) : (expm1(x) - x) / (x * x);
}

// exp x - 1 - x
template <class T>
T exp_excess(const T& x) {
  return abs(value(x)) < 0.25 ? x * x * exp_remainder(x) : expm1(x) - x;
}

// The mean of f over [start, start + width] by Gauss's three points, for where the difference of
// its integral at the two ends would cancel.
template <class T, class Function>
T short_mean(const T& start, const T& width, Function f) {
  constexpr double kNode = 0.1127016653792583;
  return (5 * (f(start + kNode * width) + f(start + (1 - kNode) * width)) +
          8 * f(start + 0.5 * width)) /
         18;
}

// log P(Y <= y) and log P(Y > y).
template <class T>
struct LogTails {
  T lower;
  T upper;

  // The tails of -Y at -y.
  LogTails mirrored() const { return {upper, lower}; }
};

template <class T>
LogTails<T> from_lower(const T& lower) {
  return {lower, log_complement(lower)};
}

template <class T>
LogTails<T> from_upper(const T& upper) {
  return {log_complement(upper), upper};
}

// The log of a probability near one is exact only as the complement of the other tail.
template <class T>
LogTails<T> from_smaller(const T& lower, const T& upper) {
  return value(lower) < value(upper) ? from_lower(lower) : from_upper(upper);
}

template <class T>
LogTails<T> logistic_tails(const T& z) {
  const T near = -log1p(exp(-abs(z)));
  return value(z) < 0 ? LogTails<T>{z + near, near} : LogTails<T>{near, near - z};
}

}  // namespace distboost::math
