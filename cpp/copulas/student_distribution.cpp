#include "copulas/student_distribution.hpp"

#include "math/special.hpp"

namespace distboost::copulas {
namespace {

using simd::Mask, simd::Pack;

constexpr int kMostQuantileSteps = 30;

// Pairs of terms for 1e-15. The fraction is slowest near the normal limit.
int depth_for(Pack df) { return all(df < 8.0) ? 14 : all(df < 20.0) ? 18 : 26; }

// The continued fraction T with I_x(a, b) = x^a (1 - x)^b / (B(a, b) T) (DLMF 8.17.22), from its
// last term backwards and without divisions, and the slope of its log where a and b have these.
template <bool kSlope>
Sloped beta_fraction(Sloped a, Sloped b, Pack x, int depth) {
  // Scaled, so that the convergents stay in range.
  const Pack unit = 1.0 / (a.value + depth), scaled_x = x * unit * unit,
             unit_slope = a.slope * unit;
  Sloped last{1.0, 0.0}, before{0.0, 0.0};
  const auto step = [&](double k, Pack numerator, Pack numerator_slope) {
    const Pack denominator = (a.value + k) * unit;
    Sloped next{fma(denominator, last.value, numerator * before.value), 0.0};
    if constexpr (kSlope) {
      next.slope = fma(denominator, last.slope, numerator * before.slope) +
                   fma(unit_slope, last.value, numerator_slope * before.value);
    }
    before = last, last = next;
  };
  for (double m = depth; m >= 0; --m) {
    const Pack even = (m + 1) * scaled_x, low = a.value + m, high = low + b.value;
    step(2 * m + 1, even * (b.value - (m + 1)), even * b.slope);
    step(2 * m, -scaled_x * low * high, -scaled_x * fma(a.slope, high, low * (a.slope + b.slope)));
  }
  return {last.value / (before.value * unit),
          last.slope / last.value - before.slope / before.value};
}

template <bool kSlope>
[[gnu::flatten]] StudentLogit logit_at(const Hyperbolic& x, const Freedom& freedom, Pack df_slope) {
  const Pack size = abs(x.tanh), squared = size * size, half = 0.5 * freedom.df;
  // The fraction of the tail, or that of the part between -x and x.
  const Mask inner = squared * (half + 6.0) < 3.5;
  const Pack half_slope = 0.5 * df_slope;
  const Sloped fraction =
      beta_fraction<kSlope>({select(inner, 0.5, half), select(inner, 0.0, half_slope)},
                            {select(inner, half, 0.5), select(inner, half_slope, 0.0)},
                            select(inner, squared, 1.0 - squared), depth_for(freedom.df));
  const Pack log_density = freedom.log_constant - freedom.df * x.log_cosh;
  const Pack density = exp(max(log_density, -100.0)), ratio = 0.5 * size / fraction.value;
  const Pack part = density * ratio, tail = select(inner, 0.5 - part, part);
  const Pack inverse = 1.0 / (tail * (1.0 - tail)), sign = select(x.tanh < 0.0, -1.0, 1.0);
  const Pack part_slope = freedom.constant_slope - df_slope * x.log_cosh - fraction.slope;
  return {sign * (max(-100.0 - log_density, 0.0) - log(tail * tail * inverse)), density * inverse,
          sign * select(inner, part, -part) * part_slope * inverse};
}

Hyperbolic hyperbolic(Pack x) {
  const Pack near = min(x, 40.0), e = expm1(near), twice_sinh = e * (e + 2.0);
  return {twice_sinh / (twice_sinh + 2.0), log1p(0.5 * e * e / (e + 1.0)) + (x - near)};
}

}  // namespace

// K is 1 / B(df / 2, 1 / 2).
Freedom Freedom::of(Pack log_df) {
  const Dual<0> df = exp(Dual<0>::variable(log_df, 0)), peak = math::t_log_peak(df);
  return {df.value, peak.value + 0.5 * log_df, peak.slope[0] + 0.5};
}

// The two constants multiply to df / (2 pi).
Freedom Freedom::next() const {
  return {df + 1.0, log(df) - 2 * math::kLogRoot2Pi - log_constant, 1.0 - constant_slope};
}

StudentLogit student_logit(const Hyperbolic& x, const Freedom& freedom) {
  return logit_at<false>(x, freedom, 0.0);
}

StudentLogit student_logit(const Hyperbolic& x, const Freedom& freedom, Pack df_slope) {
  return logit_at<true>(x, freedom, df_slope);
}

// Halley's method, from log cosh x = z^2 / (2 df - 1).
StudentQuantile student_quantile(Pack logit, Pack normal_score, const Freedom& freedom) {
  const Pack start = square(normal_score) / (2.0 * freedom.df - 1.0);
  Pack x = start + log1p(sqrt(-expm1(-2.0 * min(start, 40.0))));
  // The 2 u - 1 of the second derivative; that at the root is near enough.
  const Pack odds = exp(-min(logit, 40.0)), lean = (1.0 - odds) / (1.0 + odds);
  Hyperbolic at = hyperbolic(x);
  Mask moving = logit == logit;
  for (int n = 0; n < kMostQuantileSteps && any(moving); ++n) {
    const StudentLogit here = student_logit(at, freedom);
    const Pack miss = here.value - logit, newton = miss / here.by_x;
    const Pack bend = 0.5 * newton * (here.by_x * lean - freedom.df * at.tanh);
    x = select(moving, max(x - newton / (1.0 - clamp(bend, -0.5, 0.5)), 0.0), x);
    moving = moving & (abs(miss) > fma(logit, 1e-14, 1e-5));
    at = hyperbolic(x);
  }
  const StudentLogit root = student_logit(at, freedom, freedom.df);
  return {at, 1.0 / root.by_x, -root.by_df / root.by_x};
}

}  // namespace distboost::copulas
