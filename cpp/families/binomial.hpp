// Counts of successes in a known number of trials.
#pragma once

#include "families/summed_tails.hpp"

namespace distboost::families {

template <class T>
T binomial_log_mass(double y, double trials, const T& logit) {
  if (y == 0) return -trials * softplus(logit);
  if (y == trials) return -trials * softplus(-logit);
  return logit_beta_density(T(y), T(trials - y), logit) + log(trials / (y * (trials - y)));
}

template <class T>
struct Binomial {
  static constexpr int kParameters = 1;
  static constexpr Support kSupport = Support::kTrials;
  T logit;
  double trials;
  explicit Binomial(const T* p) : logit(p[0]), trials(value(p[1])) {}

  T log_density(double y) const { return binomial_log_mass(y, trials, logit); }
  LogTails<T> log_tails(double y) const {
    return beta_tails(T(y + 1), T(trials - y), logit).mirrored();
  }
  void information(double* curvature) const {
    curvature[0] = trials * expit(logit) * expit(-logit);
  }
};

// The chance of success is beta with shapes mu / sigma and (1 - mu) / sigma.
template <class T>
struct BetaBinomial {
  static constexpr int kParameters = 2;
  static constexpr Support kSupport = Support::kTrials;
  T a, b;
  double trials;
  explicit BetaBinomial(const T* p)
      : a(expit(p[0]) * exp(-p[1])), b(expit(-p[0]) * exp(-p[1])), trials(value(p[2])) {}

  // Likelihood times prior over posterior. Any chance will do; at the posterior mean none cancels.
  T log_density(double y) const {
    if (trials == 0) return 0.0;
    const T a_after = a + y, b_after = b + (trials - y), logit = log(a_after / b_after);
    return binomial_log_mass(y, trials, logit) + logit_beta_density(a, b, logit) -
           logit_beta_density(a_after, b_after, logit);
  }
  LogTails<T> log_tails(double y) const {
    return summed_tails(*this, y, trials * value(a / (a + b)), trials);
  }
};

}  // namespace distboost::families
