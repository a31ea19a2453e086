// z = ((y / mu)^nu - 1) / (sigma nu) has a symmetric shape, cut off where y would be negative.
#pragma once

#include "families/shapes.hpp"

namespace distboost::families {

template <class T, template <class> class Shape>
struct BoxCox {
  static constexpr int kParameters = 3 + Shape<T>::kShapes;
  static constexpr Support kSupport = Support::kPositive;
  T log_mu, log_sigma, sigma, nu;
  Shape<T> shape;
  // z, or -z if nu is negative, is above -reach. `cut` is the shape's tails there.
  T reach = kInfinity;
  LogTails<T> cut{-kInfinity, 0.0};

  explicit BoxCox(const T* p)
      : log_mu(p[0]), log_sigma(p[1]), sigma(exp(log_sigma)), nu(p[2]), shape(p + 3) {
    if (abs(value(sigma) * value(nu)) < 1e-100) return;
    reach = 1 / (sigma * abs(nu));
    cut = shape.log_tails(-reach);
    if (value(cut.lower) < -1e100) cut = {-kInfinity, 0.0};
  }

  T standardise(const T& log_ratio) const {
    const T x = nu * log_ratio;
    return (abs(value(x)) < 0.25 ? log_ratio * (1 + x * exp_remainder(x)) : expm1(x) / nu) / sigma;
  }

  T log_density(double y) const {
    const T log_ratio = log(y) - log_mu;
    return shape.log_density(standardise(log_ratio)) + nu * log_ratio - log_sigma - log(y) -
           cut.upper;
  }

  LogTails<T> log_tails(double y) const {
    const T log_ratio = log(y) - log_mu, z = standardise(log_ratio);
    if (value(nu) < 0) return truncated_tails(-z, nu * log_ratio).mirrored();
    return truncated_tails(z, nu * log_ratio);
  }

  // `log_share` is the log of (z + reach) / reach, which z itself cannot give near the cut.
  LogTails<T> truncated_tails(const T& z, const T& log_share) const {
    const LogTails<T> whole = shape.log_tails(z);
    if (value(cut.lower) == -kInfinity) return whole;
    const T upper = whole.upper - cut.upper, gain = whole.lower - cut.lower;
    if (value(upper) < -kLog2) return from_upper(upper);
    if (value(log_share) > -4 || value(gain) > 0.03) {
      return from_lower(whole.lower + log_complement(-gain) - cut.upper);
    }
    const T log_height = shape.log_density(-reach);
    const T mean = short_mean(-reach, reach * exp(log_share),
                              [&](const T& x) { return exp(shape.log_density(x) - log_height); });
    return from_lower(log_height + log(mean * reach) + log_share - cut.upper);
  }
};

template <class T>
using BoxCoxNormal = BoxCox<T, StandardNormal>;
template <class T>
using BoxCoxT = BoxCox<T, StandardT>;
template <class T>
using BoxCoxPower = BoxCox<T, UnitPower>;

}  // namespace distboost::families
