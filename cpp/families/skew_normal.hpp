// Azzalini's skew normal, with the density 2 phi(z) Phi(nu z).
#pragma once

#include "families/location_scale.hpp"

namespace distboost::families {

[[gnu::noinline]] LogTails<Pack> skew_normal_tails(Pack z, Pack nu);

template <class T>
struct StandardSkewNormal {
  static constexpr int kShapes = 1;
  T nu;
  explicit StandardSkewNormal(const T* shapes) : nu(shapes[0]) {}

  T log_density(const T& z) const {
    return kLog2 + normal_log_density(z) + normal_tails(nu * z).lower;
  }

  LogTails<T> log_tails(const T& z) const {
    const Pack x = value(z), a = value(nu);
    const LogTails<Pack> tails = skew_normal_tails(x, a);
    const Mask is_lower = tails.lower < tails.upper;
    const Pack tail = min(tails.lower, tails.upper), sign = select(is_lower, 1.0, -1.0);
    const Pack by_z = exp(value(log_density(z)) - tail);
    const Pack by_nu = -exp(-0.5 * x * x * (1.0 + a * a) - tail) / (kPi * (1.0 + a * a));
    return from_tail(is_lower, chain(tail, sign * by_z, z, sign * by_nu, nu));
  }
};

template <class T>
using SkewNormal1 = LocationScale<T, StandardSkewNormal>;

}  // namespace distboost::families
