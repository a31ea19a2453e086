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

  T log_density(const Response& y) const {
    const T drawn = zero.upper + base.log_density(y);
    return select(y.y == 0.0, kCounts ? log_add(zero.lower, drawn) : zero.lower, drawn);
  }
  LogTails<T> log_tails(const Response& y, const T& log_density) const {
    // No count's tails use the density, which at zero is not Base's.
    const LogTails<T> drawn = tails_of(base, y, log_density - zero.upper);
    const LogTails<T> tails =
        from_smaller(log_add(zero.lower, zero.upper + drawn.lower), zero.upper + drawn.upper);
    return kCounts ? tails : select(y.y == 0.0, zero, tails);
  }
  void information(Pack* curvature) const {
    base.information(curvature);
    const Pack drawn = exp(value(zero.upper));
    if constexpr (kCounts) {
      // Base's score in mu at zero is minus its information.
      const Pack log_zero = value(base.log_zero()), extra = value(zero.lower);
      const Pack hidden = exp(extra + log_zero - log_add(extra, value(zero.upper) + log_zero));
      curvature[0] *= drawn * (1.0 - hidden * curvature[0]);
    } else {
      curvature[kParameters - 1] = exp(value(zero.lower));
      for (int k = 0; k < kParameters; ++k) curvature[k] *= drawn;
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
      : base(p), zero(logistic_tails(p[2])), base_zero(from_lower(base.log_zero())) {}

  T log_density(const Response& y) const {
    return select(y.y == 0.0, zero.lower, zero.upper - base_zero.upper + base.log_density(y));
  }
  LogTails<T> log_tails(const Response& y) const {
    const LogTails<T> tails = base.log_tails(y);
    const T above = tails.upper - base_zero.upper;
    const Mask is_sparse = value(base_zero.upper) < -kLog2;
    const T below = log_complement(select(is_sparse, above, base_zero.lower - tails.lower)) +
                    select(is_sparse, 0.0, tails.lower - base_zero.upper);
    return select(y.y == 0.0, zero,
                  from_smaller(log_add(zero.lower, zero.upper + below), zero.upper + above));
  }
  void information(Pack* curvature) const {
    base.information(curvature);
    const Pack given_above = curvature[0] * exp(-value(base_zero.upper));
    curvature[0] = exp(value(zero.upper)) * given_above *
                   max(1.0 - exp(value(base_zero.lower)) * given_above, 0.0);
    curvature[2] = exp(value(zero.lower + zero.upper));
  }
};

}  // namespace distboost::families
