#include "math/elementary.hpp"

namespace distboost::math::sloped {
namespace {

// Within this of zero, the remainder of exp's series is summed.
constexpr double kNearZero = 0.25;

template <class T>
T remainder_series(const T& x) {
  static constexpr double kSeries[] = {
      1. / 2,     1. / 6,      1. / 24,      1. / 120,      1. / 720,       1. / 5040,
      1. / 40320, 1. / 362880, 1. / 3628800, 1. / 39916800, 1. / 479001600, 1. / 6227020800};
  return polynomial(x, kSeries);
}

}  // namespace

// At either end the slope is zero, so that it cannot meet an infinite one.
Sloped log_complement(Pack x) {
  const Mask is_whole = x >= 0.0, is_far = x < -708.0;
  const auto e = simd::inlined::exponential(simd::clamp(x, -708.0, 0.0));
  Pack share = fma(e.power, e.excess, e.power);
  replace(share, is_far, [=] { return exp(x); });
  const Pack rest = select(is_whole, 1.0, -fma(e.power, e.excess, e.power - 1.0));
  // Near one, what rounding took from the rest is put back.
  const Pack inverse = 1.0 / rest, lost = select(rest > 0.5, (1.0 - rest) - share, 0.0);
  return {select(is_whole, -kInfinity, fma(lost, inverse, simd::inlined::log(rest))),
          select(is_whole, 0.0, -share * inverse)};
}

Sloped exp_excess(Pack x) {
  const Pack rise = simd::inlined::expm1(x);
  return {select(abs(x) < kNearZero, x * x * remainder_series(x), rise - x), rise};
}

Sloped exp_remainder(Pack x) {
  const Mask is_near = abs(x) < kNearZero;
  const Dual<0> series = remainder_series(Dual<0>::variable(x, 0));
  const Pack rise = expm1(x), inverse = 1.0 / x, far = (rise - x) * inverse * inverse;
  return {select(is_near, series.value, far),
          select(is_near, series.slope[0], (rise * inverse - 2.0 * far) * inverse)};
}

// (exp x - 1) / x
Sloped exprel(Pack x) {
  const Mask is_near = abs(x) < kNearZero;
  const Pack series = remainder_series(x), rise = simd::inlined::expm1(x), inverse = 1.0 / x;
  const Pack far = rise * inverse;
  return {select(is_near, fma(x, series, 1.0), far),
          select(is_near, fma(x - 1.0, series, 1.0), (rise + 1.0 - far) * inverse)};
}

Sloped sinh(Pack x) {
  const Pack rise = expm1(abs(x)), inverse = 1.0 / (rise + 1.0);
  const Pack size = 0.5 * rise * (1.0 + inverse);
  return {select(x < 0.0, -size, size), size + inverse};
}

Sloped asinh(Pack x) {
  const Pack size = abs(x), capped = min(size, 1e150), root = sqrt(fma(capped, capped, 1.0));
  const Pack angle = log1p(min(fma(size, capped / (1.0 + root), size), max(size, 1e308)));
  return {select(x < 0.0, -angle, angle), 1.0 / max(root, size)};
}

}  // namespace distboost::math::sloped
