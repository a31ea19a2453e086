// The Clayton copula, with theta = exp(eta), in a = -log u and b = -log v.
#pragma once

#include "copulas/formula.hpp"

namespace distboost::copulas {

struct Clayton : OneSided {
  // a, and its slope in the logit.
  static Columns<2> side(const Logit& z) {
    const Probability u = from_logit(z);
    return {u.minus_log, -u.complement};
  }

  static Columns<2> theta(const PackArray& eta) {
    const PackArray theta = exp(eta);
    return {theta, log1p(theta)};
  }

  static Density density(const Columns<2>& u, const Columns<2>& v, const Columns<2>& parameter) {
    const auto& [theta, log1p_theta] = parameter;
    const PackArray &a = u[0], &b = v[0];
    const PackArray low = min(a, b), high = max(a, b), gap = theta * abs(a - b);
    // u^-theta + v^-theta - 1 = exp(theta * high) * (1 + rest).
    const PackArray ratio = exp(-gap), rest = -ratio * expm1(-theta * low);
    const PackArray log_rest = log1p(rest), scaled_log_rest = log_rest / theta;

    // `pull` is (2 + 1 / theta) times the slope of that sum's log in `high`.
    const PackArray pull = (2.0 * theta + 1.0) / (1.0 + rest);
    const PackArray high_slope = 1.0 + theta - pull, low_slope = 1.0 + theta - pull * ratio;
    const MaskArray a_low = a < b;
    const PackArray score =
        theta / (1.0 + theta) - gap + scaled_log_rest - pull * (low * ratio - high * rest);
    return {log1p_theta + (low - scaled_log_rest) - gap - 2.0 * log_rest,
            select(a_low, low_slope, high_slope), select(a_low, high_slope, low_slope), score,
            score * score};
  }

  // -log h = (1 + 1 / theta) log(1 + r), for r = (v^-theta - 1) / u^-theta.
  static Differentiated conditional(const End& u, const End& v, const Theta& parameter) {
    const PackArray &theta = parameter[0], &a = u.side[0], b = max(v.side[0], kTiny);
    // r = exp(theta (b - a)) * rest, with rest = 1 - v^theta.
    const PackArray rest = -expm1(-min(theta * b, kTinyLog));
    const PackArray log_r = theta * (b - a) + log(rest) - shortfall_of(-v.logit);
    const PackArray odds = tiny_exp(-abs(log_r)), log_sum = max(log_r, 0.0) + log1p(odds);
    const PackArray pull = (1.0 + theta) * select(log_r < 0.0, odds, 1.0) / (1.0 + odds);
    const PackArray by_b = pull / rest, scaled = log_sum / theta;
    return logit_of_minus_log({log_sum + scaled, pull * u.complement,
                               -by_b * max(v.complement, kTiny), by_b * b - pull * a - scaled},
                              shortfall_of(log_r));
  }

  // C(u, v) = u exp(-rise), so the corner is u times the share that is `lost`. As u <= v, a >= b.
  static Differentiated corner(const End& u, const End& v, const Theta& parameter) {
    const PackArray &theta = parameter[0], &a = u.side[0], &b = v.side[0];
    const PackArray ratio = exp(max(theta * (b - a), -kFarLogit));
    const PackArray rest = -ratio * expm1(-min(theta * b, kTinyLog)), rise = log1p(rest) / theta;
    const PackArray lost = -expm1(-rise), cdf = u.value * (1.0 - lost), share = 1.0 / (1.0 + rest);
    return {u.value * lost, (rest + lost) * share, -cdf * share * ratio / v.value,
            cdf * ((b * ratio - a * rest) * share - rise)};
  }
};

}  // namespace distboost::copulas
