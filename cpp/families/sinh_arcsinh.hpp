// Two families in which a function of asinh y is normal.
#pragma once

#include "families/location_scale.hpp"

namespace distboost::families {

// Jones and Pewsey (2009): sinh(tau asinh z - nu) is standard normal.
template <class T>
struct StandardSinhArcsinh {
  static constexpr int kShapes = 2;
  static constexpr Coordinate kCoordinate = Coordinate::kNormalScore;
  T nu, log_tau, tau;
  explicit StandardSinhArcsinh(const T* shapes)
      : nu(shapes[0]), log_tau(shapes[1]), tau(exp(log_tau)) {}

  T log_density(const T& z) const {
    const T turned = tau * asinh(z) - nu;
    return normal_log_density(sinh(turned)) + log_tau + log_cosh(turned) - log_hypot(z);
  }
  T place(const T& z) const { return sinh(tau * asinh(z) - nu); }
  LogTails<T> log_tails(const T& z) const { return normal_tails(place(z)); }
  Pack quantile(const LogTails<Pack>& tails) const {
    return value(sinh((asinh(normal_score(tails)) + nu) / tau));
  }
};

// tau asinh x - nu is standard normal, and z is x standardised to mean 0 and variance 1.
template <class T>
struct StandardJohnson {
  static constexpr int kShapes = 2;
  static constexpr Coordinate kCoordinate = Coordinate::kNormalScore;
  T nu, log_tau, tau, mean, log_sd, sd;
  explicit StandardJohnson(const T* shapes) : nu(shapes[0]), log_tau(shapes[1]), tau(exp(log_tau)) {
    // With w = exp(spread), the variance is w^2 (1 - 1 / w) ((1 + 1 / w) / 2 + lean^2).
    const T spread = 1 / (tau * tau), lean = sinh(nu / tau);
    const Pack fall = expm1(-value(spread));
    const T gap = chain(-fall, 1.0 + fall, spread), level = 1.0 - 0.5 * gap;
    mean = exp(0.5 * spread) * lean;
    log_sd = spread + 0.5 * log(gap * level) + log_hypot(lean / sqrt(level));
    sd = exp(log_sd);
  }

  T log_density(const T& z) const {
    return normal_log_density(place(z)) + log_tau + log_sd - log_hypot(mean + sd * z);
  }
  T place(const T& z) const { return tau * asinh(mean + sd * z) - nu; }
  LogTails<T> log_tails(const T& z) const { return normal_tails(place(z)); }
  Pack quantile(const LogTails<Pack>& tails) const {
    return value((sinh((normal_score(tails) + nu) / tau) - mean) / sd);
  }
};

template <class T>
using SinhArcsinh = LocationScale<T, StandardSinhArcsinh>;
template <class T>
using JohnsonSU = LocationScale<T, StandardJohnson>;

}  // namespace distboost::families
