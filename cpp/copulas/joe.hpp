// The Joe copula, with theta = 1 + exp(eta), in a = -log(1 - u) and b = -log(1 - v).
#pragma once

#include "copulas/formula.hpp"

namespace distboost::copulas {

struct Joe : ThetaAboveOne {
  static constexpr Coordinate kCoordinate = Coordinate::kLogit;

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
};

}  // namespace distboost::copulas
