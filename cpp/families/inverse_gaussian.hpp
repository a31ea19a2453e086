// The inverse Gaussian with mean mu and variance sigma^2 mu^3.
#pragma once

#include "families/family.hpp"

namespace distboost::families {

template <class T>
struct InverseGaussian {
  static constexpr int kParameters = 2;
  static constexpr Support kSupport = Support::kPositive;
  T mu, log_sigma, sigma;
  explicit InverseGaussian(const T* p) : mu(exp(p[0])), log_sigma(p[1]), sigma(exp(log_sigma)) {}

  T deviate(double y) const { return (y - mu) / (mu * sigma * sqrt(y)); }
  T log_density(double y) const {
    return normal_log_density(deviate(y)) - log_sigma - 1.5 * log(y);
  }

  // With m the Mills ratio, the tails are phi(z) (m(-z) + m(z + gap)) and phi(z) (m(z) - m(z +
  // gap)).
  LogTails<T> log_tails(double y) const {
    const T z = deviate(y), gap = 2 / (sigma * sqrt(y)), log_height = normal_log_density(z);
    if (value(z) < -1) return from_lower(log_height + log(mills_ratio(-z) + mills_ratio(z + gap)));
    const auto mills = [](const T& x) {
      return value(x) < 0 ? exp(-normal_log_density(x)) - mills_ratio(-x) : mills_ratio(x);
    };
    const auto decline = [&](const T& x) {
      return value(x) < 0 ? 1 - x * mills(x) : mills_decline(x);
    };
    if (value(gap) < 0.01 * (2 + value(z)))
      return from_upper(log_height + log(gap) + log(short_mean(z, gap, decline)));
    return from_upper(log_height + log(mills(z) - mills_ratio(z + gap)));
  }

  void information(double* curvature) const {
    curvature[0] = 1 / (sigma * sigma * mu), curvature[1] = 2;
  }
};

}  // namespace distboost::families
