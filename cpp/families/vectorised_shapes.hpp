// The symmetric shapes of shapes.hpp for packs of rows, from which vectorised.hpp makes kernels.
// Each is built from the log of its shape parameter, if it has one, and has
//
//   at(z)
//   beyond(r, density at r, by_shape at r): P(Z > r) to within 1e-14, and its slope
//   information(): by the location, the log scale and the log shape
#pragma once

#include <array>

#include "math/pack_special.hpp"

namespace distboost::simd {

// A log density and its derivatives.
struct ShapeRows {
  Pack log_density;
  Pack by_z;
  Pack by_shape;
};

// 1 / Gamma(2 - a) to 1e-6. A power shape's information in the location has that factor and is
// infinite from a = 2, so a stops at 1.5.
inline Pack inverse_gamma_factor(Pack a) {
  const Pack x = min(a, 1.5), x2 = x * x;
  const Pack low = fma(fma(x, -0.197068458, -0.231962469), x2, fma(x, 0.422703157, 1.00000095));
  const Pack high =
      fma(fma(x, -0.00463966817, 0.0236967022), x2, fma(x, -0.00357114153, -0.00915997221));
  return fma(high, x2 * x2, low);
}

// The cap keeps a gross outlier's density, score and squared score finite.
inline Pack capped_log_power(Pack x) { return clamp(x, -700.0, 300.0); }

namespace detail {

// The sum of first, first ratio(0), first ratio(0) ratio(1), ... and its slope. The slopes of the
// arguments are those of their logs. A first term too small to count gives zero.
template <class Ratio>
[[gnu::always_inline]] inline Sloped positive_series(Sloped first, Ratio ratio) {
  Sloped total{0.0, 0.0}, term = first;
  for (double n = 0;; ++n) {
    const Mask counts = term.value > 1e-16;
    if (!any(counts)) return total;
    const Pack value = select(counts, term.value, 0.0);
    const Sloped next = ratio(n);
    total = {total.value + value, fma(value, term.slope, total.slope)};
    term = {value * next.value, term.slope + next.slope};
  }
}

// P(Z > r) from P(0 < Z < r). That series is empty only where the tail is negligible too.
inline Sloped rest_of_half(Sloped inner) {
  return {select(inner.value > 0.0, 0.5 - inner.value, 0.0), -inner.slope};
}

}  // namespace detail

struct NormalShape {
  static constexpr int kShapes = 0;
  explicit NormalShape(const Pack*) {}

  ShapeRows at(Pack z) const { return {fma(z * z, -0.5, -math::kLogRoot2Pi), -z, 0.0}; }
  Sloped beyond(Pack r, Pack height, Pack) const { return {height * mills_ratio(r), 0.0}; }
  std::array<Pack, 3> information() const { return {1.0, 2.0, 0.0}; }
};

struct TShape {
  static constexpr int kShapes = 1;
  Pack df, inverse, a, step;
  Curved low, high;

  explicit TShape(const Pack* shapes)
      : df(exp(shapes[0])),
        inverse(1.0 / df),
        a(df * 0.5),
        step(log1p(inverse)),
        low(stirling_error(a, shapes[0] - math::kLog2)),
        high(stirling_error(a + 0.5, shapes[0] - math::kLog2 + step)) {}

  ShapeRows at(Pack z) const {
    const Pack z2 = z * z, spread = log1p(z2 * inverse), pull = z * (df + 1.0) / (df + z2);
    const Pack peak = (high.value - low.value) + fma(a, step, -0.5 - math::kLogRoot2Pi);
    return {peak - (a + 0.5) * spread, -pull,
            fma(a, (high.slope - low.slope) + (step - spread),
                (fma(pull, z, -1.0) + 1.0 / (df + 1.0)) * 0.5)};
  }

  // The incomplete beta series of the tail or of the inner part, whichever falls faster.
  Sloped beyond(Pack r, Pack height, Pack by_shape) const {
    const Pack x = df / fma(r, r, df), y = r * r * inverse * x;
    const Mask outer = x < 0.5;
    const Pack base = min(x, y), base_slope = select(outer, y, -x);
    const Pack bottom = select(outer, a + 1.0, 1.5);
    const Sloped first{r * height * select(outer, inverse, 1.0),
                       by_shape - select(outer, 1.0, 0.0)};
    const Sloped sum = detail::positive_series(first, [&](double n) {
      const Pack above = a + (n + 0.5), below = bottom + n, both = 1.0 / (above * below);
      return Sloped{base * above * above * both,
                    fma(a * both, select(outer, 0.5, below), base_slope)};
    });
    const Sloped rest = detail::rest_of_half(sum);
    return {select(outer, sum.value, rest.value), select(outer, sum.slope, rest.slope)};
  }

  std::array<Pack, 3> information() const {
    const Pack over_1 = 1.0 / (df + 1.0), over_3 = 1.0 / (df + 3.0);
    return {
        (df + 1.0) * over_3, (df + df) * over_3,
        fma(a * a, low.curvature - high.curvature, over_1 * over_1 * over_3 * fma(df, 2.5, 1.5))};
  }
};

// The density is proportional to exp(-w) with w = |stretch z|^power, and the variance is one.
struct UnitPowerShape {
  static constexpr int kShapes = 1;
  Pack power, a;
  Curved once, thrice;
  Pack log_stretch, stretch_slope;

  explicit UnitPowerShape(const Pack* shapes)
      : power(exp(shapes[0])),
        a(1.0 / power),
        once(log_gamma(a + 1.0)),
        thrice(log_gamma(fma(a, 3.0, 1.0))),
        log_stretch((thrice.value - once.value - std::log(3.0)) * 0.5),
        stretch_slope(a * fma(thrice.slope, -3.0, once.slope) * 0.5) {}

  // w, and the slope of its log.
  Sloped exponent(Pack size) const {
    const Pack log_w = capped_log_power(power * (log(size) + log_stretch));
    return {exp(log_w), fma(power, stretch_slope, log_w)};
  }

  ShapeRows at(Pack z) const {
    const Mask tied = z == 0.0;
    const Pack distance = select(tied, 1.0, z);
    const Sloped untied = exponent(abs(distance));
    const Pack w = select(tied, 0.0, untied.value);
    return {log_stretch - once.value - math::kLog2 - w, -(power * w / distance),
            fma(a, once.slope, stretch_slope) - w * untied.slope};
  }

  // The incomplete gamma series of the inner part.
  Sloped beyond(Pack r, Pack height, Pack by_shape) const {
    const Sloped w = exponent(r);
    return detail::rest_of_half(detail::positive_series({r * height, by_shape}, [&](double n) {
      const Pack inverse = 1.0 / (a + (n + 1));
      return Sloped{w.value * inverse, fma(a, inverse, w.slope)};
    }));
  }

  std::array<Pack, 3> information() const {
    const Pack peak = exp(thrice.value - once.value - once.value) * power * (1. / 3);
    const Pack spread = max(fma(a + 1.0, once.curvature, -1.0), 0.0);
    return {peak / inverse_gamma_factor(a), power,
            a * (square(fma(once.slope - thrice.slope, 1.5, 1.0)) + spread)};
  }
};

}  // namespace distboost::simd
