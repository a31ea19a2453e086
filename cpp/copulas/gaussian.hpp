// The Gaussian copula, with correlation tanh(eta). In the sum and the difference of the normal
// scores its exponent has no 1 - rho^2 to lose digits in.
#pragma once

#include "copulas/formula.hpp"
#include "copulas/normal.hpp"
#include "math/normal.hpp"

namespace distboost::copulas {

struct Gaussian {
  static constexpr Coordinate kCoordinate = Coordinate::kNormalScore;
  static constexpr bool kSigned = true;
  static constexpr double kCornerScale = 0.1;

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

  static Columns<2> side_of_end(const End& end) {
    Columns<2> side;
    normal_scores(end, side[0], side[1]);
    return side;
  }

  // exp(|eta|)
  static PackArray stretch(const Theta& parameter) {
    return sqrt(1.0 + max(parameter[0], parameter[1]));
  }

  static Differentiated conditional(const End& u, const End& v, const Theta& parameter) {
    const PackArray larger = stretch(parameter), smaller = 1.0 / larger;
    const MaskArray negative = parameter[0] < 0.0;
    const PackArray up = 0.5 * select(negative, smaller, larger);
    const PackArray down = 0.5 * select(negative, larger, smaller);
    const PackArray along = down * (v.side[0] + u.side[0]), across = up * (v.side[0] - u.side[0]);
    PackArray logit = along + across, slope;
    for (Index i = 0; i < simd::kArrayPacks; ++i) {
      const Sloped h = math::logit_of_normal_score(logit.packs[i]);
      logit.packs[i] = h.value, slope.packs[i] = h.slope;
    }
    return {logit, slope * (down - up) * u.side[1], slope * (down + up) * v.side[1],
            slope * (across - along)};
  }

  static Differentiated corner(const End& u, const End& v, const Theta& parameter) {
    const PackArray larger = stretch(parameter), s = 1.0 / larger, share = 1.0 / (1.0 + s * s);
    const PackArray &x = u.side[0], &y = v.side[0];
    const PackArray along = 0.5 * s * (x + y), across = 0.5 * larger * (y - x);
    const PackArray given_x = along + across, given_y = along - across;
    // The joint density's exponential, and the normal density of each margin.
    const PackArray joint = (0.5 / math::kPi) * tiny_exp(-0.5 * (x * x + given_x * given_x));
    const PackArray at_x = max(u.value * u.complement / u.side[1], kTiny);
    const PackArray at_y = max(v.value * v.complement / v.side[1], kTiny);
    const auto above = [&](const PackArray& z, const PackArray& height) {
      const PackArray tail =
          height * each_pack([](simd::Pack w) { return math::mills_ratio(abs(w)); }, z);
      return select(z < 0.0, 1.0 - tail, tail);
    };
    return {normal_corner(x, y, s, (1.0 - s * s) * share, u.value * v.complement, at_x * at_y),
            above(given_x, joint / at_x), -above(-given_y, joint / at_y), -2.0 * s * share * joint};
  }
};

}  // namespace distboost::copulas
