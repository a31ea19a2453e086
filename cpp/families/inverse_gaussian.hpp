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

  T deviate(Pack y) const { return (y - mu) / (mu * sigma * sqrt(y)); }
  T log_density(const Response& y) const {
    return normal_log_density(deviate(y.y)) - log_sigma - 1.5 * y.log_y;
  }

  // With m the Mills ratio, the lower tail is phi(z) (m(-z) + m(z + gap)), and the upper one
  // phi(z) (m(z) - m(z + gap)).
  LogTails<T> log_tails(const Response& y) const {
    const T z = deviate(y.y), gap = 2.0 / (sigma * sqrt(y.y));
    const auto signed_mills = [](const T& x) {
      const T ratio = mills(abs(x));
      return select(value(x) < 0.0, exp(-normal_log_density(x)) - ratio, ratio);
    };
    const auto decline = [&](const T& x) {
      return select(value(x) < 0.0, 1.0 - x * signed_mills(x), mills_decline(x));
    };
    const Mask is_lower = value(z) < -1.0;
    const T far = mills(z + gap);
    T ratio = log(signed_mills(select(is_lower, -z, z)) + select(is_lower, far, -far));
    replace(ratio, ~is_lower & (value(gap) < 0.01 * (2.0 + value(z))),
            [&] { return log(gap) + log(short_mean(z, gap, decline)); });
    return from_tail(is_lower, normal_log_density(z) + ratio);
  }

  void information(Pack* curvature) const {
    curvature[0] = 1.0 / (square(value(sigma)) * value(mu)), curvature[1] = 2;
  }
};

}  // namespace distboost::families
