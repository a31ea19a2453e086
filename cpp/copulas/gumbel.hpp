// The Gumbel copula, with theta = 1 + exp(eta), in log a and log b for a = -log u and b = -log v.
#pragma once

#include "copulas/formula.hpp"

namespace distboost::copulas {

struct Gumbel : ThetaAboveOne {
  static constexpr Coordinate kCoordinate = Coordinate::kLogit;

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

    const PackArray high_share = 1.0 / (1.0 + ratio), low_share = ratio * high_share;
    const MaskArray a_low = log_a < log_b;
    const PackArray excess_share = excess / (norm + excess);
    const PackArray pull = norm + 2.0 * excess + excess_share;
    const PackArray score =
        excess * (pull * (low_share * gap + lift) * inverse_theta - spread) + excess_share;
    return {log_value, a + excess - pull * select(a_low, low_share, high_share),
            b + excess - pull * select(a_low, high_share, low_share), score, score * score};
  }
};

}  // namespace distboost::copulas
