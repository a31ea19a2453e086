// The Frank copula, with theta = eta, in u and v. A negative theta is a positive one at 1 - v.
#pragma once

#include "copulas/formula.hpp"

namespace distboost::copulas {

struct Frank {
  static constexpr Coordinate kCoordinate = Coordinate::kLogit;
  static constexpr bool kSigned = true;
  static constexpr double kCornerScale = 0;

  static Columns<2> side(const Logit& z) {
    const Probability u = from_logit(z);
    return {u.value, u.value * u.complement};
  }

  // The density is 0 / 0 at theta = 0, and at this theta it is 1 to the last digit.
  static PackArray strength(const PackArray& theta) { return max(abs(theta), 1e-30); }

  // The density's constant is t (1 - exp(-t)), for t = |theta|. This gives it and its log's slope.
  static Columns<3> theta(const PackArray& eta) {
    const PackArray t = strength(eta), mass = -expm1(-t);
    return {eta, t * mass, 1.0 / t + (1.0 - mass) / mass};
  }

  // Near independence the terms of the score cancel, and its series in theta takes over.
  static PackArray score_near_zero(const PackArray& u, const PackArray& v, const PackArray& theta) {
    const PackArray tilt = (1.0 - 2.0 * u) * (1.0 - 2.0 * v), bump = u * (1.0 - u) * v * (1.0 - v);
    return 0.5 * tilt + theta * (2.0 * bump - 1.0 / 12 + 0.5 * theta * tilt * bump);
  }

  static Density density(const Columns<2>& first, const Columns<2>& second,
                         const Columns<3>& parameter) {
    const auto& [theta, constant, constant_slope] = parameter;
    const MaskArray negative = theta < 0.0;
    const PackArray sign = select(negative, -1.0, 1.0), t = strength(theta);
    const PackArray &u = first[0], v = select(negative, 1.0 - second[0], second[0]);
    const PackArray high = max(u, v), gap = abs(u - v), ratio = exp(-t * gap);
    const PackArray below = -expm1(-t * high), above = -expm1(-t * (1.0 - high));
    const PackArray inverse = 1.0 / (below + ratio * above);

    const PackArray low_slope = t - 2.0 * t * inverse * ratio * above;
    const PackArray high_slope = -t - 2.0 * t * inverse * (1.0 - ratio - below);
    const MaskArray u_low = u < v;
    const PackArray growth =
        high * (1.0 - below) + ratio * ((1.0 - high) * (1.0 - above) - gap * above);
    const PackArray score = select(t < 1e-3, score_near_zero(u, second[0], theta),
                                   sign * (constant_slope - gap - 2.0 * growth * inverse));
    return {log(constant * inverse * inverse) - t * gap, select(u_low, low_slope, high_slope),
            sign * select(u_low, high_slope, low_slope), score, score * score};
  }

  // (1 - exp(-x)) / x, and the slope of its log.
  static Columns<2> mean_decay(const PackArray& at) {
    const PackArray x = max(at, kTiny), mass = -expm1(-min(x, kTinyLog)), mean = mass / x;
    return {mean, select(x < 0.01, x * (1.0 / 12 - x * x * (1.0 / 720)) - 0.5,
                         (1.0 - mass - mean) / mass)};
  }

  static Differentiated conditional(const End& u, const End& v, const Theta& parameter) {
    const PackArray &theta = parameter[0], t = abs(theta);
    const MaskArray negative = theta < 0.0;
    const auto [below, below_slope] = mean_decay(t * v.value);
    const auto [above, above_slope] = mean_decay(t * v.complement);
    const PackArray gap = v.value - select(negative, u.complement, u.value);
    const PackArray by_t = v.value * below_slope - v.complement * above_slope + gap;
    return {v.logit + log(below / above) + t * gap, -theta * u.side[1],
            1.0 + t * (below_slope + above_slope + 1.0) * v.side[1], select(negative, -by_t, by_t)};
  }

  static Differentiated corner(const End& u, const End& v, const Theta& parameter) {
    const PackArray t = strength(parameter[0]), inverse_t = 1.0 / t;
    const PackArray below = -expm1(-min(t * u.value, kTinyLog));
    const PackArray above = -expm1(-min(t * v.complement, kTinyLog));
    const PackArray inverse_mass = t / parameter[1];
    const PackArray ratio = exp(max(t * (u.value - v.value), -kFarLogit)) * inverse_mass;
    const PackArray x = ratio * below * above, value = log1p(x) * inverse_t;
    const PackArray pull = ratio / (1.0 + x), first = pull * above, second = pull * below;
    const PackArray by_t = u.value * first + v.complement * second - first * below * inverse_mass;
    // Near independence that cancels against the value.
    const PackArray tilt = (u.complement - u.value) * (v.complement - v.value);
    const PackArray series = -u.side[1] * v.side[1] * (0.5 + t * tilt * (1.0 / 6));
    return {value, first, -second, select(t < 1e-5, series, (by_t - value) * inverse_t)};
  }
};

}  // namespace distboost::copulas
