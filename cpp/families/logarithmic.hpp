// A zero with chance sigma, and otherwise Fisher's logarithmic series: a mass in proportion to
// mu^y / y on 1, 2, ...
#pragma once

#include "families/family.hpp"

namespace distboost::families {

template <class T>
struct ZeroAdjustedLogarithmic {
  static constexpr int kParameters = 2;
  static constexpr Support kSupport = Support::kCounts;
  T logit, log_mu, log_total;
  LogTails<T> zero;
  explicit ZeroAdjustedLogarithmic(const T* p)
      : logit(p[0]),
        log_mu(-softplus(-logit)),
        log_total(log(softplus(logit))),
        zero(logistic_tails(p[1])) {}

  T log_density(double y) const {
    return y == 0 ? zero.lower : zero.upper + y * log_mu - log(y) - log_total;
  }
  LogTails<T> log_tails(double y) const {
    // The series beyond y is an incomplete beta integral whose second shape is zero.
    constexpr double kNoShape = 1e-30;
    if (y == 0) return zero;
    if (y > 1e100) return from_upper(log_density(y) + logit);  // It is geometric by then.
    const T rest = beta_tails(T(y + 1), T(kNoShape), logit).lower - log(kNoShape);
    return from_upper(zero.upper + rest - log_total);
  }
  void information(double* curvature) const {
    const double at_one = exp(log_mu - log_total);
    curvature[0] = exp(zero.upper) * at_one * (logit < -18 ? exp(logit) / 2 : 1 - at_one);
    curvature[1] = exp(zero.lower + zero.upper);
  }
};

}  // namespace distboost::families
