// The Tweedie with mean mu and variance sigma mu^nu, for nu between 1 and 2. It is the sum of a
// Poisson number of gamma jumps, so it has a mass at zero.
#pragma once

#include "families/family.hpp"

namespace distboost::families {

struct JumpSeries {
  double value;
  double by_log_m;
  double by_a;
};

// With e Stirling's error and D(j) = j log(j / m) - j + m, the log of the sum over j >= 1 of
// exp(-e(j) - e(j a) - (1 + a) D(j)). This is Dunn and Smyth's (2005) series in Loader's form, in
// which nothing cancels however many jumps there are.
JumpSeries jump_series(double log_m, double a);

// The tails of a Poisson sum of gammas of shape a, at `exp(log_x)` times their mean.
template <class T>
LogTails<T> compound_tails(const T& log_rate, const T& a, const T& log_x);

template <class T>
struct Tweedie {
  static constexpr int kParameters = 3;
  static constexpr Support kSupport = Support::kNonNegative;
  // The power arrives as the logit of nu - 1, and the jumps' shape a is (2 - nu) / (nu - 1).
  T log_mu, log_a, a, to_two, log_rate;
  explicit Tweedie(const T* p)
      : log_mu(p[0]),
        log_a(-p[2]),
        a(exp(log_a)),
        to_two(a / (1 + a)),
        log_rate(to_two * log_mu - p[1] - log(to_two)) {}

  T log_density(double y) const {
    if (y == 0) return -exp(log_rate);
    const double log_y = log(y);
    // m is about the number of jumps behind y, and does not depend on mu.
    const T log_ratio = log_y - log_mu, log_m = log_rate + to_two * log_ratio;
    const JumpSeries series = jump_series(value(log_m), value(a));
    return chain(series.value, series.by_log_m, log_m, series.by_a, a) + 0.5 * log_a -
           half_deviance(log_ratio, log_m) - (log_y + 2 * kLogRoot2Pi);
  }

  LogTails<T> log_tails(double y) const {
    // From here on a sum would be lost in rounding, and the deviance's root is Normal.
    constexpr double kVast = 1e13;
    if (y == 0) return from_lower(log_density(0));
    const T log_ratio = log(y) - log_mu, log_m = log_rate + to_two * log_ratio;
    const T distance = half_deviance(log_ratio, log_m);
    if (value(distance) < kVast && value(log_m) < log(kVast)) {
      return compound_tails(log_rate, a, log_rate + log_ratio);
    }
    if (value(distance) == 0) return normal_tails(log_ratio * exp(0.5 * log_m) / sqrt(1 + 1 / a));
    const LogTails<T> tails =
        value(distance) < kVast ? normal_tails(sqrt(2 * distance)) : from_upper(-distance);
    return value(log_ratio) > 0 ? tails : tails.mirrored();
  }

  void information(double* curvature) const { curvature[0] = to_two * exp(log_rate); }

  // Over the dispersion.
  T half_deviance(const T& log_ratio, const T& log_m) const {
    const T down = -to_two * log_ratio, up = log_ratio / (1 + a);
    if (abs(value(log_ratio)) < 30) return exp(log_m) * (exp_excess(down) + a * exp_excess(up));
    if (value(log_m + up) > 700) return kInfinity;
    return exp(log_rate) + a * exp(log_m + up) - (1 + a) * exp(log_m);
  }
};

}  // namespace distboost::families
