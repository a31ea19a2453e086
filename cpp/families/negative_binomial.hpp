// The negative binomial with mean mu, and variance mu + sigma mu^2 (NBI) or mu + sigma mu (NBII).
#pragma once

#include "families/family.hpp"

namespace distboost::families {

template <class T>
struct NegativeBinomial {
  static constexpr int kParameters = 2;
  static constexpr Support kSupport = Support::kCounts;
  T size, log_odds;  // The odds of a success are size / mu.

  explicit NegativeBinomial(const T* p) : NegativeBinomial(p[0], p[1]) {}
  NegativeBinomial(const T& log_mu, const T& log_sigma)
      : size(exp(-log_sigma)), log_odds(-log_sigma - log_mu) {}

  T log_density(double y) const {
    if (y == 0) return -size * softplus(-log_odds);
    return logit_beta_density(size, T(y), log_odds) - log(y);
  }
  LogTails<T> log_tails(double y) const {
    return y == 0 ? from_lower(log_density(0)) : beta_tails(size, T(y + 1), log_odds);
  }
  void information(double* curvature) const { curvature[0] = size * expit(-log_odds); }
};

template <class T>
struct NegativeBinomial2 : NegativeBinomial<T> {
  explicit NegativeBinomial2(const T* p) : NegativeBinomial<T>(p[0], p[1] - p[0]) {}

  // The information in mu has no closed form. These are its limits for a large and a small size.
  void information(double* curvature) const {
    NegativeBinomial<T>::information(curvature);
    curvature[0] = std::fmax(curvature[0], -expm1(this->log_density(0)));
  }
};

}  // namespace distboost::families
