// The gamma with mean mu and coefficient of variation sigma, and its powers.
#pragma once

#include "families/family.hpp"

namespace distboost::families {

template <class T>
struct Gamma {
  static constexpr int kParameters = 2;
  static constexpr Support kSupport = Support::kPositive;
  T log_mu, a, peak;
  explicit Gamma(const T* p)
      : log_mu(p[0]), a(exp(-2.0 * p[1])), peak(-p[1] - kLogRoot2Pi - stirling_error(a)) {}

  T log_density(const Response& y) const {
    return peak - a * exp_excess(y.log_y - log_mu) - y.log_y;
  }
  Tail<T> log_tail(const Response& y, const T& log_density) const {
    return gamma_tail(a, y.log_y - log_mu, log_density + y.log_y);
  }
  void information(Pack* curvature) const {
    curvature[0] = value(a);
    curvature[1] = 4.0 * square(value(a)) * trigamma_excess(value(a));
  }
};

// (y / mu)^nu is gamma with mean 1 and shape 1 / (sigma nu)^2. At nu = 0, y is log-normal.
template <class T>
struct GeneralisedGamma {
  static constexpr int kParameters = 3;
  static constexpr Support kSupport = Support::kPositive;
  T log_mu, log_sigma, sigma, k;
  explicit GeneralisedGamma(const T* p)
      : log_mu(p[0]), log_sigma(p[1]), sigma(exp(log_sigma)), k(sigma * p[2]) {}

  T log_density(const Response& y) const {
    return standard_log_gamma_density(k, (y.log_y - log_mu) / sigma) - log_sigma - y.log_y;
  }
  LogTails<T> log_tails(const Response& y) const {
    const T w = (y.log_y - log_mu) / sigma;
    return standard_log_gamma_tails(k, w, standard_log_gamma_density(k, w));
  }
  void information(Pack* curvature) const {
    const Pack a = 1.0 / (square(value(k)) + 1e-20);
    curvature[0] = 1.0 / square(value(sigma));
    curvature[1] = 4 * a * a * trigamma_excess(a);
  }
};

}  // namespace distboost::families
