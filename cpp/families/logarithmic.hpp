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

  T log_density(const Response& y) const {
    return select(y.y == 0.0, zero.lower, zero.upper + y.y * log_mu - y.log_y - log_total);
  }
  LogTails<T> log_tails(const Response& y) const {
    // The series beyond y is an incomplete beta integral whose second shape is zero.
    constexpr double kNoShape = 1e-30;
    const Mask is_geometric = y.y > 1e100;
    const Pack first = y.y + 1.0;
    const T density = first * log_mu - softplus(logit) * kNoShape + std::log(kNoShape);
    const T rest = both(beta_tail(first, kNoShape, only(~is_geometric, logit), density)).lower;
    const T above = zero.upper + (rest - std::log(kNoShape)) - log_total;
    return select(y.y == 0.0, zero,
                  from_upper(select(is_geometric, log_density(y) + logit, above)));
  }
  void information(Pack* curvature) const {
    const Pack at_one = exp(value(log_mu - log_total)), x = value(logit);
    curvature[0] = exp(value(zero.upper)) * at_one * select(x < -18.0, 0.5 * exp(x), 1.0 - at_one);
    curvature[1] = exp(value(zero.lower + zero.upper));
  }
};

}  // namespace distboost::families
