// The beta distribution and the families made from it.
#pragma once

#include "families/family.hpp"

namespace distboost::families {

// Mean mu and variance sigma^2 mu (1 - mu).
template <class T>
struct Beta {
  static constexpr int kParameters = 2;
  static constexpr Support kSupport = Support::kUnit;
  T sigma, a, b;
  explicit Beta(const T* p) : sigma(expit(p[1])) {
    const T precision = exp(-p[1]) * (1 + 1 / sigma);
    a = precision * expit(p[0]), b = precision * expit(-p[0]);
  }

  T log_density(double y) const {
    return logit_beta_density(a, b, T(log(y / (1 - y)))) - log(y * (1 - y));
  }
  LogTails<T> log_tails(double y) const { return beta_tails(a, b, T(log(y / (1 - y)))); }
  void information(double* curvature) const {
    const auto part = [](double x) { return x * x * trigamma_excess(x); };
    curvature[0] = square(a * b / (a + b)) * (trigamma(a) + trigamma(b));
    curvature[1] = square(2 / (1 + sigma)) * (part(a) + part(b) - part(a + b));
  }
};

// The masses at 0 and at 1 are nu and tau times that of the beta between them.
template <class T>
struct InflatedBeta {
  static constexpr int kParameters = 4;
  static constexpr Support kSupport = Support::kClosedUnit;
  Beta<T> beta;
  T between, at_zero, at_one;
  explicit InflatedBeta(const T* p)
      : beta(p),
        between(-softplus(log_add(p[2], p[3]))),
        at_zero(between + p[2]),
        at_one(between + p[3]) {}

  T log_density(double y) const {
    return y == 0 ? at_zero : y == 1 ? at_one : between + beta.log_density(y);
  }
  LogTails<T> log_tails(double y) const {
    const LogTails<T> inner = y == 0 ? LogTails<T>{-kInfinity, 0} : beta.log_tails(y);
    return from_smaller(log_add(at_zero, between + inner.lower),
                        log_add(at_one, between + inner.upper));
  }
  void information(double* curvature) const {
    beta.information(curvature);
    curvature[0] *= exp(between), curvature[1] *= exp(between);
    curvature[2] = exp(at_zero) * (exp(between) + exp(at_one));
    curvature[3] = exp(at_one) * (exp(between) + exp(at_zero));
  }
};

// sigma log(y / mu) is the logit of a beta variable with shapes nu and tau.
template <class T>
struct GeneralisedBeta2 {
  static constexpr int kParameters = 4;
  static constexpr Support kSupport = Support::kPositive;
  T log_mu, log_sigma, sigma, a, b;
  explicit GeneralisedBeta2(const T* p)
      : log_mu(p[0]), log_sigma(p[1]), sigma(exp(log_sigma)), a(exp(p[2])), b(exp(p[3])) {}

  T log_density(double y) const {
    return logit_beta_density(a, b, sigma * (log(y) - log_mu)) + log_sigma - log(y);
  }
  LogTails<T> log_tails(double y) const { return beta_tails(a, b, sigma * (log(y) - log_mu)); }
  void information(double* curvature) const {
    const double by_logit = a * b / (a + b + 1), both = trigamma(a + b);
    const double tilt = digamma(a + 1) - digamma(b + 1);
    curvature[0] = sigma * sigma * by_logit;
    curvature[1] = 1 + by_logit * (trigamma(a + 1) + trigamma(b + 1) + tilt * tilt);
    curvature[2] = a * a * abs(trigamma(a) - both);
    curvature[3] = b * b * abs(trigamma(b) - both);
  }
};

}  // namespace distboost::families
