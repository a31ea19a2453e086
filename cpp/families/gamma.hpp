// The gamma with mean mu and coefficient of variation sigma, and its powers.
#pragma once

#include "families/family.hpp"

namespace distboost::families {

template <class T>
struct Gamma {
  static constexpr int kParameters = 2;
  static constexpr Support kSupport = Support::kPositive;
  T log_mu, a;
  explicit Gamma(const T* p) : log_mu(p[0]), a(exp(-2 * p[1])) {}

  T log_density(double y) const { return log_gamma_density(a, log(y) - log_mu) - log(y); }
  LogTails<T> log_tails(double y) const { return gamma_tails(a, log(y) - log_mu); }
  void information(double* curvature) const {
    curvature[0] = a;
    curvature[1] = 4 * a * a * trigamma_excess(a);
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

  T log_density(double y) const {
    return standard_log_gamma_density(k, (log(y) - log_mu) / sigma) - log_sigma - log(y);
  }
  LogTails<T> log_tails(double y) const {
    return standard_log_gamma_tails(k, (log(y) - log_mu) / sigma);
  }
  void information(double* curvature) const {
    const double a = 1 / (k * k + 1e-20);
    curvature[0] = 1 / (sigma * sigma);
    curvature[1] = 4 * a * a * trigamma_excess(a);
  }
};

}  // namespace distboost::families
