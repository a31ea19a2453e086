// The Joe copula, with theta = 1 + exp(eta), in a = -log(1 - u) and b = -log(1 - v).
#pragma once

#include "copulas/formula.hpp"

namespace distboost::copulas {

struct Joe : ThetaAboveOne {
  static Columns<2> side(const Logit& z) {
    const Probability above = from_logit(z.reflected());
    return {above.minus_log, above.complement};
  }

  static Density density(const Columns<2>& u, const Columns<2>& v, const Columns<2>& parameter) {
    const auto& [excess, inverse_theta] = parameter;
    const PackArray &a = u[0], &b = v[0];
    const PackArray theta = 1.0 + excess, low = min(a, b), high = max(a, b), gap = abs(a - b);
    // With x = (1 - u)^theta and y likewise, x + y - x y = power * (1 + rest).
    const PackArray power = exp(-theta * low), ratio = exp(-theta * gap),
                    rest = ratio * (1.0 - power);
    const PackArray log_rest = log1p(rest), last_factor = excess + power * (1.0 + rest);
    const PackArray log_value =
        low - excess * gap + (inverse_theta - 2.0) * log_rest + log(last_factor);

    const PackArray excess_share = excess / last_factor;
    const PackArray pull = (excess + theta * excess_share) / (1.0 + rest);
    const PackArray low_slope = pull * (1.0 - ratio * power) - excess,
                    high_slope = pull * rest - excess;
    const MaskArray a_low = a < b;
    const PackArray score =
        excess_share + excess * inverse_theta *
                           (low * low_slope + high * high_slope - high - log_rest * inverse_theta);
    return {log_value, select(a_low, low_slope, high_slope), select(a_low, high_slope, low_slope),
            score, score * score};
  }

  // -log h = -log(1 - y) + (1 - 1 / theta) log((x + y - x y) / x).
  static Differentiated conditional(const End& u, const End& v, const Theta& parameter) {
    const PackArray &excess = parameter[0], &inverse_theta = parameter[1];
    const PackArray theta = 1.0 + excess, &a = u.side[0], b = max(v.side[0], kTiny);
    const PackArray lead = theta * (a - b), ratio = tiny_exp(-abs(lead));
    const PackArray not_x = -expm1(-min(theta * a, kTinyLog));
    const PackArray not_y = -expm1(-min(theta * b, kTinyLog));
    const MaskArray a_low = a < b;
    const PackArray rest = ratio * select(a_low, not_x, not_y), y_ratio = select(a_low, ratio, 1.0);
    const PackArray y_odds = tiny_exp(-theta * min(a, b)) * y_ratio / not_y;
    const PackArray stretch = (log1p(rest) + max(lead, 0.0)) * inverse_theta;
    const PackArray by_a = excess * y_ratio / (1.0 + rest), by_b = -theta * y_odds - by_a * not_x;
    return logit_of_minus_log(
        {log1p(y_odds) + shortfall_of(v.logit) + excess * stretch, by_a * u.value,
         by_b * max(v.value, kTiny), excess * inverse_theta * (a * by_a + b * by_b + stretch)},
        shortfall_of(lead));
  }

  // 1 - C(u, v) = (1 - u) exp(lift).
  static Differentiated corner(const End& u, const End& v, const Theta& parameter) {
    const PackArray &excess = parameter[0], &inverse_theta = parameter[1];
    const PackArray theta = 1.0 + excess, &a = u.side[0], gap = v.side[0] - a;
    const PackArray ratio = exp(max(-theta * gap, -kFarLogit));
    const PackArray rest = -ratio * expm1(-min(theta * a, kTinyLog)), y = ratio - rest;
    const PackArray lift = log1p(rest) * inverse_theta, growth = expm1(lift);
    const PackArray either = u.complement * (1.0 + growth), share = 1.0 / (1.0 + rest);
    return {u.complement * growth, (ratio + (y - 1.0) * growth) * share,
            -either * rest * share / v.complement,
            either * excess * inverse_theta * ((a * y - gap * rest) * share - lift)};
  }
};

}  // namespace distboost::copulas
