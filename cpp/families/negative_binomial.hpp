// The negative binomial with mean mu, and variance mu + sigma mu^2 (NBI) or mu + sigma mu (NBII).
#pragma once

#include "families/recursion.hpp"

namespace distboost::families {

template <class T>
struct NegativeBinomial {
  static constexpr int kParameters = 2;
  static constexpr Support kSupport = Support::kCounts;
  T log_odds, size, mu, inverse;  // The odds of a success are size / mu.

  explicit NegativeBinomial(const T* p) : NegativeBinomial(p[0], p[1]) {}
  NegativeBinomial(const T& log_mu, const T& log_sigma)
      : log_odds(-log_sigma - log_mu),
        size(exp(-log_sigma)),
        mu(exp(log_mu)),
        inverse(1.0 / (size + mu)) {}

  T log_zero() const { return -size * softplus(-log_odds); }

  // Loader's saddle-point form, in the logs of the two chances over those that fit y best.
  T log_density(const Response& y) const {
    const Pack per_count = 1.0 / max(y.y, 1.0);
    const T total = size + y.y, excess = (y.y - mu) * inverse;
    const T failures =
        y.y * log_of_ratio(mu * inverse * (total * per_count), -(size * per_count) * excess);
    return y.constant + (stirling_error(total) - stirling_error(size)) - 0.5 * log1p(y.y / size) +
           (size * log_of_ratio(total * inverse, excess) + select(y.y == 0.0, 0.0, failures));
  }
  LogTails<T> log_tails(const Response& y) const {
    const T share = mu * inverse;
    return panjer_tails(y.y, log_zero(), size * share, share, [&](Mask mask) {
      const T density = logit_beta_density(size, y.y + 1.0, log_odds);
      return both(beta_tail(size, y.y + 1.0, only(mask, log_odds), density));
    });
  }
  void information(Pack* curvature) const { curvature[0] = value(size) * value(mu * inverse); }
};

template <class T>
struct NegativeBinomial1 : NegativeBinomial<T> {
  using NegativeBinomial<T>::NegativeBinomial;

  // Fisher's (1941) series for sigma's information is known at both ends of `share`, and this blend
  // of the two stays within a third of it.
  void information(Pack* curvature) const {
    NegativeBinomial<T>::information(curvature);
    const Pack n = value(this->size), share = value(this->mu * this->inverse);
    const Pack sparse = 0.5 * n / (n + 1.0), dense = n * n * trigamma_excess(n);
    const Pack blend = exp(1.5 * sparse * log(n * value(this->inverse)));
    curvature[1] = share * share * fma(blend, sparse - dense, dense);
  }
};

template <class T>
struct NegativeBinomial2 : NegativeBinomial<T> {
  explicit NegativeBinomial2(const T* p) : NegativeBinomial<T>(p[0], p[1] - p[0]) {}

  // The information in mu has no closed form. These are its limits for a large and a small size.
  void information(Pack* curvature) const {
    NegativeBinomial<T>::information(curvature);
    curvature[0] = max(curvature[0], -expm1(value(this->log_zero())));
  }
};

}  // namespace distboost::families
