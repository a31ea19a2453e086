// Families with a mass of their own at zero. Its chance is the last parameter.
#pragma once

#include "families/gamma.hpp"
#include "families/negative_binomial.hpp"
#include "families/poisson.hpp"

namespace distboost::families {

// A zero with that chance, and otherwise a draw from Base, which may be zero too.
template <class T, template <class> class Base>
struct ZeroInflated {
  static constexpr int kParameters = Base<T>::kParameters + 1;
  static constexpr bool kCounts = is_discrete(Base<T>::kSupport);
  static constexpr Support kSupport = kCounts ? Support::kCounts : Support::kNonNegative;
  Base<T> base;
  LogTails<T> zero;
  explicit ZeroInflated(const T* p) : base(p), zero(logistic_tails(p[kParameters - 1])) {}

  T log_density(double y) const {
    if (y > 0) return zero.upper + base.log_density(y);
    return kCounts ? log_add(zero.lower, zero.upper + base.log_density(0)) : zero.lower;
  }
  LogTails<T> log_tails(double y) const {
    if (y == 0 && !kCounts) return zero;
    const LogTails<T> tails = base.log_tails(y);
    return from_smaller(log_add(zero.lower, zero.upper + tails.lower), zero.upper + tails.upper);
  }
};

// With no dispersion to absorb a poor fit, the squared score would far exceed mu's curvature.
template <class T>
struct ZeroInflatedPoisson : ZeroInflated<T, Poisson> {
  using ZeroInflated<T, Poisson>::ZeroInflated;

  void information(double* curvature) const {
    const double mu = exp(this->base.log_mu);
    const double unseen = exp(this->zero.lower - this->log_density(0) + this->base.log_mu - mu);
    curvature[0] = exp(this->zero.upper) * mu * (1 - unseen);
  }
};

template <class T>
using ZeroInflatedNegativeBinomial = ZeroInflated<T, NegativeBinomial>;

template <class T>
struct ZeroAdjustedGamma : ZeroInflated<T, Gamma> {
  using ZeroInflated<T, Gamma>::ZeroInflated;

  void information(double* curvature) const {
    this->base.information(curvature);
    curvature[2] = exp(this->zero.lower);
    for (int k = 0; k < 3; ++k) curvature[k] *= exp(this->zero.upper);
  }
};

// A zero with that chance, and otherwise a negative binomial that is not zero.
template <class T>
struct ZeroAdjustedNegativeBinomial {
  static constexpr int kParameters = 3;
  static constexpr Support kSupport = Support::kCounts;
  NegativeBinomial<T> base;
  LogTails<T> zero, base_zero;
  explicit ZeroAdjustedNegativeBinomial(const T* p)
      : base(p), zero(logistic_tails(p[2])), base_zero(from_lower(base.log_density(0))) {}

  T log_density(double y) const {
    return y == 0 ? zero.lower : zero.upper - base_zero.upper + base.log_density(y);
  }
  LogTails<T> log_tails(double y) const {
    if (y == 0) return zero;
    const LogTails<T> tails = base.log_tails(y);
    const T above = tails.upper - base_zero.upper;
    const T below =
        base_zero.upper < -kLog2
            ? log_complement(above)
            : tails.lower + log_complement(base_zero.lower - tails.lower) - base_zero.upper;
    return from_smaller(log_add(zero.lower, zero.upper + below), zero.upper + above);
  }
  void information(double* curvature) const { curvature[2] = exp(zero.lower + zero.upper); }
};

}  // namespace distboost::families
