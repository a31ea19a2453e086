// The Tweedie with mean mu and variance sigma mu^nu, for nu between 1 and 2. It is the sum of a
// Poisson number of gamma jumps, so it has a mass at zero.
#pragma once

#include "families/family.hpp"

namespace distboost::families {

// With e Stirling's error and D(j) = j log(j / m) - j + m, the log of the sum over j >= 1 of
// exp(-e(j) - e(j a) - (1 + a) D(j)), with its slopes by both arguments. This is Dunn and Smyth's
// (2005) series in Loader's form, in which nothing cancels however many jumps there are.
[[gnu::noinline]] DualOf<2> jump_series(Pack log_m, Pack a);

// One tail of a Poisson sum of gammas of shape a, at `exp(log_x)` times their mean.
template <class L>
[[gnu::noinline]] Tail<L> compound_tail(Pack log_rate, Pack a, Pack log_x);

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

  T log_density(const Response& y) const {
    // m is about the number of jumps behind y, and does not depend on mu.
    const T log_ratio = y.log_y - log_mu, log_m = log_rate + to_two * log_ratio;
    const DualOf<2> series = jump_series(only(y.y > 0.0, value(log_m)), value(a));
    const T positive = chain(series.value, series.slope[0], log_m, series.slope[1], a) +
                       0.5 * log_a - half_deviance(log_ratio, log_m) - (y.log_y + 2 * kLogRoot2Pi);
    return select(y.y == 0.0, -exp(log_rate), positive);
  }

  LogTails<T> log_tails(const Response& y) const {
    // From here on a sum would be lost in rounding, and the deviance's root is Normal.
    constexpr double kVast = 1e13;
    const T log_ratio = y.log_y - log_mu, log_m = log_rate + to_two * log_ratio;
    const T distance = half_deviance(log_ratio, log_m), log_x = log_rate + log_ratio;
    const Mask is_far = value(distance) >= kVast, is_zero = y.y == 0.0;
    const Mask is_vast = ~is_zero & (is_far | (value(log_m) >= std::log(kVast)));
    const auto sum = compound_tail<Local<T, 3>>(value(log_rate), value(a),
                                                only(~is_vast & ~is_zero, value(log_x)));
    LogTails<T> tails =
        from_tail(is_zero | sum.is_lower,
                  select(is_zero, -exp(log_rate), compose(sum.log, log_rate, a, log_x)));
    replace(tails, is_vast, [&] {
      const T root =
          select(value(distance) == 0.0, abs(log_ratio) * exp(0.5 * log_m) / sqrt(1.0 + 1.0 / a),
                 sqrt(2.0 * distance));
      return from_tail(value(log_ratio) < 0.0, select(is_far, -distance, normal_tails(root).upper));
    });
    return tails;
  }

  void information(Pack* curvature) const { curvature[0] = value(to_two) * exp(value(log_rate)); }

  // Over the dispersion.
  T half_deviance(const T& log_ratio, const T& log_m) const {
    const T down = -to_two * log_ratio, up = log_ratio / (1.0 + a);
    T half = exp(log_m) * (exp_excess(down) + a * exp_excess(up));
    replace(half, abs(value(log_ratio)) >= 30.0, [&] {
      const T far = exp(log_rate) + a * exp(log_m + up) - (1.0 + a) * exp(log_m);
      return select(value(log_m + up) > 700.0, kInfinity, far);
    });
    return half;
  }
};

}  // namespace distboost::families
