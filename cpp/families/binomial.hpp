// Counts of successes in a known number of trials.
#pragma once

#include "families/recursion.hpp"

namespace distboost::families {

template <class T>
T binomial_log_mass(Pack y, Pack trials, const T& logit) {
  T mass = -trials * softplus(logit * select(y == 0.0, 1.0, -1.0));
  const Mask is_inner = (y > 0.0) & (y < trials);
  replace(mass, is_inner, [&] {
    const Pack successes = select(is_inner, y, 1.0), failures = select(is_inner, trials - y, 1.0);
    return logit_beta_density(successes, failures, logit) + log(1.0 / successes + 1.0 / failures);
  });
  return mass;
}

template <class T>
struct Binomial {
  static constexpr int kParameters = 1;
  static constexpr Support kSupport = Support::kTrials;
  T logit;
  Pack trials;
  explicit Binomial(const T* p) : logit(p[0]), trials(value(p[1])) {}

  T log_density(const Response& y) const { return binomial_log_mass(y.y, trials, logit); }
  LogTails<T> log_tails(const Response& y) const {
    const T odds = exp(logit);
    const Pack below = only(y.y < trials, y.y), failures = trials - below;
    return panjer_tails(below, -trials * softplus(logit), trials * odds, -odds, [&](Mask mask) {
      const T density = log_density(y) + log(failures) - softplus(-logit);
      return both(beta_tail(below + 1.0, failures, only(mask, logit), density)).mirrored();
    });
  }
  void information(Pack* curvature) const {
    curvature[0] = trials * expit(value(logit)) * expit(-value(logit));
  }
};

// The chance of success is beta with shapes mu / sigma and (1 - mu) / sigma.
template <class T>
struct BetaBinomial {
  static constexpr int kParameters = 2;
  static constexpr Support kSupport = Support::kTrials;
  T a, b;
  Pack trials;
  explicit BetaBinomial(const T* p)
      : a(expit(p[0]) * exp(-p[1])), b(expit(-p[0]) * exp(-p[1])), trials(value(p[2])) {}

  // Likelihood times prior over posterior. Any chance will do; at the posterior mean none cancels.
  T log_density(const Response& y) const {
    const T a_after = a + y.y, b_after = b + (trials - y.y), logit = log(a_after / b_after);
    return binomial_log_mass(y.y, trials, logit) +
           (logit_beta_density(a, b, logit) - logit_beta_density(a_after, b_after, logit));
  }
  LogTails<T> log_tails(const Response& y) const {
    const auto next = [&](double k, const T& mass, const T&) {
      return mass * ((a + k) / (b + (trials - k - 1.0)) * ((trials - k) / (k + 1)));
    };
    // The mass at zero is exact only to an absolute error.
    return recursive_tails(only(y.y < trials, y.y), kLongRecursion, log_density({}), next, 1.0);
  }
};

}  // namespace distboost::families
