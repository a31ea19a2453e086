// Families with a mass of their own at zero. Its chance is the last parameter.
#pragma once

#include "families/beta.hpp"
#include "families/gamma.hpp"
#include "families/inverse_gaussian.hpp"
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
  void information(double* curvature) const {
    base.information(curvature);
    if constexpr (kCounts) {
      // Base's score in mu at zero is minus its information.
      const double hidden = exp(zero.lower + base.log_density(0) - log_density(0));
      curvature[0] *= exp(zero.upper) * (1 - hidden * curvature[0]);
    } else {
      curvature[kParameters - 1] = exp(zero.lower);
      for (int k = 0; k < kParameters; ++k) curvature[k] *= exp(zero.upper);
    }
  }
};

template <class T>
using ZeroInflatedPoisson = ZeroInflated<T, Poisson>;
template <class T>
using ZeroInflatedNegativeBinomial = ZeroInflated<T, NegativeBinomial>;
template <class T>
using ZeroAdjustedGamma = ZeroInflated<T, Gamma>;
template <class T>
using ZeroAdjustedInverseGaussian = ZeroInflated<T, InverseGaussian>;
template <class T>
using ZeroAdjustedGeneralisedBeta2 = ZeroInflated<T, GeneralisedBeta2>;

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
        value(base_zero.upper) < -kLog2
            ? log_complement(above)
            : tails.lower + log_complement(base_zero.lower - tails.lower) - base_zero.upper;
    return from_smaller(log_add(zero.lower, zero.upper + below), zero.upper + above);
  }
  void information(double* curvature) const {
    base.information(curvature);
    const double given_above = curvature[0] * exp(-base_zero.upper);
    curvature[0] = exp(zero.upper) * given_above * std::fdim(1, exp(base_zero.lower) * given_above);
    curvature[2] = exp(zero.lower + zero.upper);
  }
};

}  // namespace distboost::families
