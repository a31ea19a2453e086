#include "math/special.hpp"

namespace distboost::math {
namespace {

// From here on Stirling's series is exact. A smaller x is moved up by as much.
constexpr double kShift = 8;

// The sum of factor(i) c_i z^i, over the coefficients of Stirling's series.
template <class Factor>
Pack stirling_series(Pack z, Factor factor) {
  static constexpr double c[] = {1. / 12,   -1. / 360,      1. / 1260, -1. / 1680,
                                 1. / 1188, -691. / 360360, 1. / 156,  -3617. / 122400};
  const Pack z2 = z * z, z4 = z2 * z2;
  const auto pair = [&](int i) { return fma(z, c[i + 1] * factor(i + 1), c[i] * factor(i)); };
  return fma(fma(pair(6), z2, pair(4)), z4, fma(pair(2), z2, pair(0)));
}

// x (x + 1) ... (x + 7) as a polynomial in q, with the factors paired from the outside in.
struct Rising {
  Pack q, q_slope, inverse, by_q;

  explicit Rising(Pack x)
      : q(x * (x + 7.0)),
        q_slope(fma(x, 2.0, 7.0)),
        inverse(1.0 / (q * fma(fma(q + 28.0, q, 252.0), q, 720.0))),
        by_q(fma(fma(fma(q, 4.0, 84.0), q, 504.0), q, 720.0) * inverse) {}

  // The first two derivatives of its log.
  Pack slope() const { return by_q * q_slope; }
  Pack curvature() const {
    const Pack by_q_twice = fma(fma(q, 12.0, 168.0), q, 504.0) * inverse - by_q * by_q;
    return fma(by_q_twice, q_slope * q_slope, by_q + by_q);
  }
};

}  // namespace

Sloped sloped::stirling_error(Pack x) {
  const Mask is_small = x < kShift;
  const Pack w = select(is_small, x + kShift, x), inverse = 1.0 / w, z = inverse * inverse;
  const Sloped series{inverse * stirling_series(z, [](int) { return 1; }),
                      z * stirling_series(z, [](int i) { return -(2 * i + 1); })};
  if (!any(is_small)) return series;
  const Pack small = simd::clamp(x, 1e-300, kShift), over_x = 1.0 / small;
  const Rising rising(small);
  const Pack growth = simd::inlined::log(w * over_x);
  const Pack rest = simd::inlined::log(square(square(w * w)) * rising.inverse) - kShift;
  return {
      series.value + select(is_small, fma(small - 0.5, growth, rest), 0.0),
      series.slope + select(is_small, fma(over_x - inverse, 0.5, growth) - rising.slope(), 0.0)};
}

Pack trigamma_excess(Pack x) {
  const Mask is_small = x < kShift;
  const Pack inverse = 1.0 / select(is_small, x + kShift, x), z = inverse * inverse;
  const auto factor = [](int i) { return (2 * i + 1) * (2 * i + 2); };
  const Pack series = z * fma(inverse, stirling_series(z, factor), 0.5);
  if (!any(is_small)) return series;
  return series + select(is_small, inverse - 1.0 / x - Rising(x).curvature(), 0.0);
}

Sloped sloped::mills_decline(Pack x) {
  static constexpr double kSeries[] = {1, -3, 15, -105, 945, -10395, 135135, -2027025};
  const Pack ratio = mills_ratio(x), near = 1.0 - x * ratio;
  Dual<0> decline(near, x * near - ratio);
  replace(decline, x >= 30.0, [=] {
    const Dual<0> inverse_square = square(1.0 / Dual<0>::variable(x, 0));
    return inverse_square * polynomial(inverse_square, kSeries);
  });
  return {decline.value, decline.slope[0]};
}

}  // namespace distboost::math
