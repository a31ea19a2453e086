// GA: mean mu and coefficient of variation sigma.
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

}  // namespace distboost::families
