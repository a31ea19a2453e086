// The Gumbel copula, with theta = 1 + exp(eta), in log a and log b for a = -log u and b = -log v.
#pragma once

#include "copulas/formula.hpp"

namespace distboost::copulas {

struct Gumbel : ThetaAboveOne {
  // a, log a, and the slope of that log in the logit.
  static Columns<3> side(const Logit& logit) {
    // Far out a = exp(-z) to the last digit, and its log goes on where the odds end.
    const Probability u = from_logit(logit);
    return {u.minus_log, log(u.minus_log) - max(logit.z - kFarLogit, 0.0),
            -u.complement / u.minus_log};
  }

  static Density density(const Columns<3>& u, const Columns<3>& v, const Columns<2>& parameter) {
    const auto& [excess, inverse_theta] = parameter;
    const PackArray &a = u[0], &log_a = u[1], &b = v[0], &log_b = v[1];
    const PackArray high = max(a, b), gap = abs(log_a - log_b);
    // The norm (a^theta + b^theta)^(1 / theta) is high * exp(lift).
    const PackArray ratio = exp(-(1.0 + excess) * gap), lift = log1p(ratio) * inverse_theta;
    const PackArray rise = high * expm1(lift), norm = high + rise;
    const PackArray spread = gap + 2.0 * lift;
    const PackArray log_value =
        min(a, b) - rise - excess * spread + log(norm + excess) - (max(log_a, log_b) + lift);

    // The shares of the two powers in their sum are the slopes of the norm's log, and `pull` is
    // minus that of the log density in it.
    const PackArray high_share = 1.0 / (1.0 + ratio), low_share = ratio * high_share;
    const MaskArray a_low = log_a < log_b;
    const PackArray excess_share = excess / (norm + excess);
    const PackArray pull = norm + 2.0 * excess + excess_share;
    const PackArray score =
        excess * (pull * (low_share * gap + lift) * inverse_theta - spread) + excess_share;
    return {log_value, a + excess - pull * select(a_low, low_share, high_share),
            b + excess - pull * select(a_low, high_share, low_share), score, score * score};
  }

  // -log h = norm - a + (theta - 1) log(norm / a), which is rise + excess * stretch.
  static Differentiated conditional(const End& u, const End& v, const Theta& parameter) {
    const PackArray &excess = parameter[0], &inverse_theta = parameter[1];
    const PackArray &a = u.side[0], &b = v.side[0], lead = v.side[1] - u.side[1];
    const PackArray theta = 1.0 + excess, gap = abs(lead), ratio = tiny_exp(-theta * gap);
    const PackArray lift = log1p(ratio) * inverse_theta, stretch = lift + max(lead, 0.0);
    const PackArray rise = max(a, b) * expm1(lift) + max(b - a, 0.0);
    const PackArray pull = a + rise + excess, high_share = 1.0 / (1.0 + ratio);
    const PackArray by_log_b = pull * select(lead < 0.0, ratio, 1.0) * high_share;
    return logit_of_minus_log(
        {rise + excess * stretch, (rise - by_log_b) * u.side[2], by_log_b * v.side[2],
         excess * (stretch - pull * (ratio * high_share * gap + lift) * inverse_theta)},
        shortfall_of(theta * lead));
  }

  // C(u, v) = u exp(-rise), so the corner is u times the share that is `lost`. As u <= v, a >= b.
  static Differentiated corner(const End& u, const End& v, const Theta& parameter) {
    const PackArray &excess = parameter[0], &inverse_theta = parameter[1];
    const PackArray &a = u.side[0], &b = v.side[0], gap = u.side[1] - v.side[1];
    const PackArray ratio = exp(max(-(1.0 + excess) * gap, -kFarLogit));
    const PackArray lift = log1p(ratio) * inverse_theta, growth = expm1(lift), rise = a * growth;
    const PackArray lost = -expm1(-min(rise, kTinyLog)), share = 1.0 / (1.0 + ratio);
    const PackArray pull = u.value * (1.0 - lost) * (a + rise), low_share = ratio * share;
    return {u.value * lost, (ratio - growth + lost * (1.0 + growth)) * share,
            -pull * low_share / (v.value * b),
            -pull * excess * (low_share * gap + lift) * inverse_theta};
  }
};

}  // namespace distboost::copulas
