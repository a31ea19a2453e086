// Azzalini's skew normal, with the density 2 phi(z) Phi(nu z).
#pragma once

#include "families/shapes.hpp"
#include "math/panels.hpp"

namespace distboost::families {

// log(Phi(-h) - 2 T(h, a)) for h, a >= 0, where T is Owen's function. It is the integral of
// exp(-h^2 (1 + x^2) / 2) / (pi (1 + x^2)) from a to infinity.
inline double log_owen_complement(double h, double a) {
  const double g = h * a;
  if (g > 2.5) {
    // In u = h (x - a), over the ranges in which the exponent falls by 6, 18 and 40.
    double sum = 0, start = 0;
    for (const double fall : {6.0, 18.0, 40.0}) {
      const double end = 2 * fall / (g + std::hypot(g, sqrt(2 * fall)));
      sum += gauss_legendre(start, end - start, [&](double u) {
        return exp(-u * (g + u / 2)) / (1 / (a * a) + square(1 + u / g));
      });
      start = end;
    }
    return log(sum / kPi) - log(g) - log(a) - (h * h + g * g) / 2;
  }
  // 2 T(x, b) over phi(x), for b <= 1.
  const auto owen = [](double x, double b) {
    return sqrt(2 / kPi) *
           gauss_legendre(0, b, [&](double t) { return exp(-square(x * t) / 2) / (1 + t * t); });
  };
  if (a <= 1) return normal_log_density(h) + log(mills_ratio(h) - owen(h, a));
  return normal_log_density(g) + log(owen(g, 1 / a) - mills_ratio(g) * std::erf(h / sqrt(2.0)));
}

template <class T>
struct StandardSkewNormal {
  static constexpr int kShapes = 1;
  T nu;
  explicit StandardSkewNormal(const T* shapes) : nu(shapes[0]) {}

  T log_density(const T& z) const {
    return kLog2 + normal_log_density(z) + normal_tails(nu * z).lower;
  }

  LogTails<T> log_tails(const T& z) const {
    const double x = value(z), a = value(nu);
    const LogTails<double> tails = x <= 0 ? left_tails(-x, a) : left_tails(x, -a).mirrored();
    const bool lower = tails.lower < tails.upper;
    const double tail = lower ? tails.lower : tails.upper, sign = lower ? 1 : -1;
    const double by_z = exp(value(log_density(z)) - tail);
    const double by_nu = -exp(-x * x * (1 + a * a) / 2 - tail) / (kPi * (1 + a * a));
    const T smaller = chain(tail, sign * by_z, z, sign * by_nu, nu);
    return lower ? from_lower(smaller) : from_upper(smaller);
  }

  // The tails at -h.
  static LogTails<double> left_tails(double h, double a) {
    if (h > 1e150) return {-kInfinity, 0};
    const double beyond = log_owen_complement(h, abs(a));
    if (a >= 0) return from_lower(beyond);
    const double both = kLog2 + normal_tails(h).upper;
    return from_smaller(both + log_complement(beyond - both),
                        log(std::erf(h / sqrt(2.0)) + exp(beyond)));
  }
};

template <class T>
using SkewNormal1 = LocationScale<T, StandardSkewNormal>;

}  // namespace distboost::families
