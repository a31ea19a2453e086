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

  T log_density(const Response& y) const {
    return logit_beta_density(a, b, T(y.log_y - y.constant)) - (y.log_y + y.constant);
  }
  Tail<T> log_tail(const Response& y, const T& log_density) const {
    return beta_tail(a, b, T(y.log_y - y.constant), log_density + (y.log_y + y.constant));
  }
  void information(Pack* curvature) const {
    const auto part = [](Pack x) { return x * x * trigamma_excess(x); };
    const Pack u = value(a), v = value(b);
    curvature[0] = square(u * v / (u + v)) * (trigamma(u) + trigamma(v));
    curvature[1] = square(2.0 / (1.0 + value(sigma))) * (part(u) + part(v) - part(u + v));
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

  T log_density(const Response& y) const {
    return select(y.y == 0.0, at_zero, select(y.y == 1.0, at_one, between + beta.log_density(y)));
  }
  LogTails<T> log_tails(const Response& y, const T& log_density) const {
    const LogTails<T> inner =
        select(y.y == 0.0, LogTails<T>{-kInfinity, 0.0}, tails_of(beta, y, log_density - between));
    return from_smaller(log_add(at_zero, between + inner.lower),
                        log_add(at_one, between + inner.upper));
  }
  void information(Pack* curvature) const {
    beta.information(curvature);
    const Pack inner = exp(value(between)), zero = exp(value(at_zero)), one = exp(value(at_one));
    curvature[0] *= inner, curvature[1] *= inner;
    curvature[2] = zero * (inner + one), curvature[3] = one * (inner + zero);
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

  T logit(const Response& y) const { return sigma * (y.log_y - log_mu); }
  T log_density(const Response& y) const {
    return logit_beta_density(a, b, logit(y)) + (log_sigma - y.log_y);
  }
  Tail<T> log_tail(const Response& y, const T& log_density) const {
    return beta_tail(a, b, logit(y), log_density - (log_sigma - y.log_y));
  }
  void information(Pack* curvature) const {
    const Pack u = value(a), v = value(b), by_logit = u * v / (u + v + 1.0);
    const Pack tilt = digamma(u + 1.0) - digamma(v + 1.0), shared = trigamma(u + v);
    curvature[0] = square(value(sigma)) * by_logit;
    curvature[1] = 1.0 + by_logit * (trigamma(u + 1.0) + trigamma(v + 1.0) + tilt * tilt);
    curvature[2] = u * u * abs(trigamma(u) - shared);
    curvature[3] = v * v * abs(trigamma(v) - shared);
  }
};

}  // namespace distboost::families
