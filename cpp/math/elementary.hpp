// Elementary functions in forms that neither cancel nor overflow. T is Pack or a Dual.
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
  Pack sum = coefficients[N - 1], slope = 0.0;
  for (std::size_t i = N - 1; i-- > 0;) {
    slope = fma(slope, value(x), sum);
    sum = fma(sum, value(x), coefficients[i]);
  }
  return chain(sum, slope, x);
}

// Puts `other()` in the lanes of `mask`, and works it out only if there are any.
template <class T, class Function>
void replace(T& x, Mask mask, Function other) {
  if (any(mask)) x = select(mask, other(), x);
}

// Series and fractions do not wait for a lane that is NaN.
template <class T>
T only(Mask mask, const T& x) {
  return select(mask, x, Pack(kNaN));
}

// A function of one number at a time.
template <class Function>
Pack each_lane(Function function) {
  double lanes[simd::kLanes];
  for (Index lane = 0; lane < simd::kLanes; ++lane) lanes[lane] = function(lane);
  return simd::load(lanes);
}

// Values with their derivatives, from which the functions of the same names below are made.
// Families are flattened, and would otherwise each compile a copy.
namespace sloped {
[[gnu::noinline, gnu::const]] Sloped log_complement(Pack x);
[[gnu::noinline, gnu::const]] Sloped exp_excess(Pack x);
[[gnu::noinline, gnu::const]] Sloped exp_remainder(Pack x);
[[gnu::noinline, gnu::const]] Sloped exprel(Pack x);
[[gnu::noinline, gnu::const]] Sloped sinh(Pack x);
[[gnu::noinline, gnu::const]] Sloped asinh(Pack x);
}  // namespace sloped

// log(1 + exp x)
template <class T>
T softplus(const T& x) {
  const Pack odds = exp(-abs(value(x)));
  return chain(max(value(x), 0.0) + log1p(odds), select(value(x) > 0.0, 1.0, odds) / (1.0 + odds),
               x);
}

template <class T>
T expit(const T& x) {
  const Pack odds = exp(-abs(value(x))), larger = 1.0 / (1.0 + odds), smaller = odds * larger;
  return chain(select(value(x) > 0.0, larger, smaller), larger * smaller, x);
}

// log(1 - exp x), for x <= 0.
template <class T>
T log_complement(const T& x) {
  const Sloped f = sloped::log_complement(value(x));
  return select(f.slope == 0.0, f.value, chain(f, x));
}

// log(exp x + exp y)
template <class T>
T log_add(const T& x, const T& y) {
  const Mask rises = value(x) < value(y);
  const T high = select(rises, y, x), low = select(rises, x, y);
  return select(value(low) == -kInfinity, high, high + log1p(exp(low - high)));
}

// log(ratio), given also ratio - 1. It is exact both near one and near zero.
template <class T>
T log_of_ratio(const T& ratio, const T& excess) {
  const Mask is_near = abs(value(excess)) < 0.5;
  const Pack lost = select(is_near, value(excess) - (value(ratio) - 1.0), 0.0);
  const Pack inverse = 1.0 / value(ratio);
  return chain(log(value(ratio)) + select(is_near, lost * inverse, 0.0), inverse,
               select(is_near, excess, ratio));
}

// exp x - 1 - x
template <class T>
T exp_excess(const T& x) {
  return chain(sloped::exp_excess(value(x)), x);
}

// (exp x - 1 - x) / x^2
template <class T>
T exp_remainder(const T& x) {
  return chain(sloped::exp_remainder(value(x)), x);
}

// (exp(power x) - 1) / power, which is x at a power of zero.
template <class T>
T box_cox_of_log(const T& x, const T& power) {
  const Pack product = value(x) * value(power);
  const Sloped f = sloped::exprel(product);
  return chain(value(x) * f.value, exp(product), x, square(value(x)) * f.slope, power);
}

template <class T>
T sinh(const T& x) {
  return chain(sloped::sinh(value(x)), x);
}

template <class T>
T asinh(const T& x) {
  return chain(sloped::asinh(value(x)), x);
}

template <class T>
T log_cosh(const T& x) {
  const Pack size = abs(value(x)), odds = exp(-2.0 * size), tanh = (1.0 - odds) / (1.0 + odds);
  return chain(size + log1p(odds) - kLog2, select(value(x) < 0.0, -tanh, tanh), x);
}

// log sqrt(1 + x^2)
template <class T>
T log_hypot(const T& x) {
  const Pack at = value(x), size = abs(at);
  Pack result = 0.5 * log1p(square(min(size, 1e150)));
  replace(result, size > 1e150, [=] { return log(size); });
  return chain(result, select(size > 1e150, 1.0 / at, at / fma(at, at, 1.0)), x);
}

// The mean of f over [start, start + width] by Gauss's three points, for where the difference of
// its integral at the two ends would cancel.
template <class T, class Function>
T short_mean(const T& start, const T& width, Function f) {
  static constexpr double kNodes[] = {0.1127016653792583, 0.5, 0.8872983346207417};
  T sum = 0.0;
#pragma GCC unroll 1
  for (int i = 0; i < 3; ++i)
    sum = sum + (i == 1 ? 8. / 18 : 5. / 18) * f(start + kNodes[i] * width);
  return sum;
}

// log P(Y <= y) and log P(Y > y).
template <class T>
struct LogTails {
  T lower;
  T upper;

  // The tails of -Y at -y.
  LogTails mirrored() const { return {upper, lower}; }
  LogTails mirrored(Mask mask) const {
    return {select(mask, upper, lower), select(mask, lower, upper)};
  }
};

template <class T>
LogTails<T> select(Mask mask, const LogTails<T>& yes, const LogTails<T>& no) {
  return {select(mask, yes.lower, no.lower), select(mask, yes.upper, no.upper)};
}

template <class T>
LogTails<T> from_lower(const T& lower) {
  return {lower, log_complement(lower)};
}

template <class T>
LogTails<T> from_upper(const T& upper) {
  return {log_complement(upper), upper};
}

template <class T>
LogTails<T> from_tail(Mask is_lower, const T& tail) {
  return from_upper(tail).mirrored(is_lower);
}

// The log of a probability near one is exact only as the complement of the other tail.
template <class T>
LogTails<T> from_smaller(const T& lower, const T& upper) {
  const Mask is_lower = value(lower) < value(upper);
  return from_tail(is_lower, select(is_lower, lower, upper));
}

template <class T>
LogTails<T> logistic_tails(const T& z) {
  const Pack odds = exp(-abs(value(z))), near = log1p(odds), larger = 1.0 / (1.0 + odds);
  const Mask is_low = value(z) < 0.0;
  return {chain(min(value(z), 0.0) - near, select(is_low, larger, odds * larger), z),
          chain(-max(value(z), 0.0) - near, -select(is_low, odds * larger, larger), z)};
}

}  // namespace distboost::math
