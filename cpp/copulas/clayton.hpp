// The Clayton copula, with theta = exp(eta), in a = -log u and b = -log v.
#pragma once

#include "copulas/formula.hpp"

namespace distboost::copulas {

struct Clayton {
  static constexpr Coordinate kCoordinate = Coordinate::kLogit;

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

    const PackArray pull = (2.0 * theta + 1.0) / (1.0 + rest);
    const PackArray high_slope = 1.0 + theta - pull, low_slope = 1.0 + theta - pull * ratio;
    const MaskArray a_low = a < b;
    const PackArray score =
        theta / (1.0 + theta) - gap + scaled_log_rest - pull * (low * ratio - high * rest);
    return {log1p_theta + (low - scaled_log_rest) - gap - 2.0 * log_rest,
            select(a_low, low_slope, high_slope), select(a_low, high_slope, low_slope), score,
            score * score};
  }
};

}  // namespace distboost::copulas
