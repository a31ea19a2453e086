// Forward-mode derivatives, so that a family's maths is written once for values and scores.
#pragma once

#include <cmath>

namespace distboost {

// Code that is generic in its number type calls these unqualified.
using std::abs, std::asinh, std::exp, std::expm1, std::log, std::log1p, std::sinh, std::sqrt;

struct Dual {
  static constexpr int kSlopes = 4;

  double value;
  double slope[kSlopes];

  Dual() = default;
  Dual(double constant) : value(constant), slope{} {}

  static Dual variable(double value, int index) {
    Dual x(value);
    x.slope[index] = 1;
    return x;
  }
};

inline double value(double x) { return x; }
inline double value(const Dual& x) { return x.value; }

// f(x), given the value and the derivative of f there.
inline double chain(double f, double, double) { return f; }
inline Dual chain(double f, double by_x, const Dual& x) {
  Dual result(f);
  for (int i = 0; i < Dual::kSlopes; ++i) result.slope[i] = by_x * x.slope[i];
  return result;
}

// f(x, y), given the value and the partial derivatives of f there.
inline double chain(double f, double, double, double, double) { return f; }
inline Dual chain(double f, double by_x, const Dual& x, double by_y, const Dual& y) {
  Dual result(f);
  for (int i = 0; i < Dual::kSlopes; ++i) result.slope[i] = by_x * x.slope[i] + by_y * y.slope[i];
  return result;
}

inline Dual operator-(const Dual& x) { return chain(-x.value, -1, x); }
inline Dual operator+(const Dual& x, const Dual& y) { return chain(x.value + y.value, 1, x, 1, y); }
inline Dual operator+(const Dual& x, double y) { return chain(x.value + y, 1, x); }
inline Dual operator+(double x, const Dual& y) { return y + x; }
inline Dual operator-(const Dual& x, const Dual& y) {
  return chain(x.value - y.value, 1, x, -1, y);
}
inline Dual operator-(const Dual& x, double y) { return chain(x.value - y, 1, x); }
inline Dual operator-(double x, const Dual& y) { return chain(x - y.value, -1, y); }
inline Dual operator*(const Dual& x, const Dual& y) {
  return chain(x.value * y.value, y.value, x, x.value, y);
}
inline Dual operator*(const Dual& x, double y) { return chain(x.value * y, y, x); }
inline Dual operator*(double x, const Dual& y) { return y * x; }
inline Dual operator/(const Dual& x, const Dual& y) {
  const double ratio = x.value / y.value, inverse = 1 / y.value;
  return chain(ratio, inverse, x, -ratio * inverse, y);
}
inline Dual operator/(const Dual& x, double y) { return chain(x.value / y, 1 / y, x); }
inline Dual operator/(double x, const Dual& y) {
  const double ratio = x / y.value;
  return chain(ratio, -ratio / y.value, y);
}
inline Dual& operator+=(Dual& x, const Dual& y) { return x = x + y; }
inline Dual& operator*=(Dual& x, const Dual& y) { return x = x * y; }

inline Dual abs(const Dual& x) { return x.value < 0 ? -x : x; }
inline Dual log(const Dual& x) { return chain(log(x.value), 1 / x.value, x); }
inline Dual log1p(const Dual& x) { return chain(log1p(x.value), 1 / (1 + x.value), x); }
inline Dual expm1(const Dual& x) { return chain(expm1(x.value), exp(x.value), x); }
inline Dual sinh(const Dual& x) { return chain(sinh(x.value), std::cosh(x.value), x); }
inline Dual asinh(const Dual& x) { return chain(asinh(x.value), 1 / std::hypot(1, x.value), x); }

inline Dual exp(const Dual& x) {
  const double power = exp(x.value);
  return chain(power, power, x);
}

inline Dual sqrt(const Dual& x) {
  const double root = sqrt(x.value);
  return chain(root, 0.5 / root, x);
}

}  // namespace distboost
