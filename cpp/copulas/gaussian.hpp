// The Gaussian copula, with correlation tanh(eta). In the sum and the difference of the normal
// scores its exponent has no 1 - rho^2 to lose digits in.
#pragma once

#include "copulas/formula.hpp"

namespace distboost::copulas {

struct Gaussian {
  static constexpr Coordinate kCoordinate = Coordinate::kNormalScore;

  static Columns<2> side(const PackArray& z) { return {z, 1.0}; }

  static Columns<3> theta(const PackArray& eta) {
    const PackArray up = expm1(2.0 * eta), down = expm1(-2.0 * eta);
    return {up, down, 0.5 * log1p(-0.25 * up * down)};
  }

  static Density density(const Columns<2>& u, const Columns<2>& v, const Columns<3>& parameter) {
    const auto& [up, down, log_cosh] = parameter;
    const PackArray sum = 0.5 * (u[0] + v[0]), difference = 0.5 * (u[0] - v[0]);
    const PackArray along = -0.5 * down * sum, across = -0.5 * up * difference;
    const PackArray rho = up / (up + 2.0);
    return {log_cosh + along * sum + across * difference, along + across, along - across,
            rho + sum * sum * (1.0 + down) - difference * difference * (1.0 + up), 1.0 + rho * rho};
  }
};

}  // namespace distboost::copulas
