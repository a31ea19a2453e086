// The most used families again, for packs of rows and with hand-written scores. A kernel has
//
//   kParameters, and kPrepared columns that `prepare` makes from y
//   evaluate(prepared, p), with p on the natural scale
//   kLocates: whether `evaluate` also gives the coordinate kCoordinate. If not, column 0 is y.
//   optionally place(prepared, p): the logit in a pass of its own; NaN leaves a row to the family
//   optionally survival(prepared, p): log P(Y > y), if `evaluate` has all but found it
//   optionally applies(prepared): whether it serves these rows. Any trials are column 1.
//   optionally kStages, and stage(s, prepared, p) for one more prepared column each. A stage is a
//   loop of its own, where a chain of exponentials in one loop would leave the processor waiting.
#pragma once

#include "families/vectorised_shapes.hpp"
#include "math/coordinate.hpp"
#include "math/special.hpp"

namespace distboost::simd {

template <int K>
struct KernelRows {
  Pack log_density;
  Pack score[K];
  Pack information[K];
  Pack coordinate = 0.0;
  Pack coordinate_slope[K] = {};
  Pack odds[2] = {};  // If the coordinate is a logit; see math/coordinate.hpp.
};

template <int K>
struct KernelPlace {
  Pack value;
  Pack slope[K];
};

template <bool kLogged>
struct NormalKernel {
  static constexpr int kParameters = 2, kPrepared = 1;
  static constexpr bool kLocates = true;
  static constexpr Coordinate kCoordinate = Coordinate::kNormalScore;

  static void prepare(double y, double* prepared) { prepared[0] = kLogged ? std::log(y) : y; }

  [[gnu::always_inline]] static KernelRows<2> evaluate(const Pack* prepared, const Pack* p) {
    const Pack precision = exp(-p[1]), z = (prepared[0] - p[0]) * precision;
    const Pack log_density = fma(z * z, -0.5, -math::kLogRoot2Pi - p[1]);
    return {kLogged ? log_density - prepared[0] : log_density,
            {z * precision, fma(z, z, -1.0)},
            {precision * precision, 2.0},
            z,
            {-precision, -z}};
  }
};

struct LogLogisticKernel {
  static constexpr int kParameters = 2, kPrepared = 1;
  static constexpr bool kLocates = true;
  static constexpr Coordinate kCoordinate = Coordinate::kLogit;

  static void prepare(double y, double* prepared) { prepared[0] = std::log(y); }

  // sigma, the odds, and their log1p.
  static constexpr int kStages = 3;
  [[gnu::always_inline]] static Pack stage(int s, const Pack* prepared, const Pack* p) {
    if (s == 0) return exp(p[1]);
    if (s == 1) return exp(max(-abs((prepared[0] - p[0]) * prepared[1]), -kFarLogit));
    return log1p(prepared[2]);
  }

  [[gnu::always_inline]] static KernelRows<2> evaluate(const Pack* prepared, const Pack* p) {
    const Pack sigma = prepared[1], odds = prepared[2], log1p_odds = prepared[3];
    const Pack z = (prepared[0] - p[0]) * sigma, size = abs(z);
    const Pack tanh_half = (1.0 - odds) / (1.0 + odds);
    return {fma(log1p_odds, -2.0, p[1] - prepared[0] - size),
            {sigma * select(z < 0.0, -tanh_half, tanh_half), fma(-size, tanh_half, 1.0)},
            {sigma * sigma * (1. / 3), (3 + math::kPi * math::kPi) / 9},
            z,
            {-sigma, z},
            {odds, log1p_odds}};
  }

  [[gnu::always_inline]] static KernelPlace<2> survival(const Pack* prepared, const Pack* p) {
    const Pack sigma = prepared[1], odds = prepared[2], z = (prepared[0] - p[0]) * sigma;
    const Pack below = select(z < 0.0, odds, 1.0) / (1.0 + odds);
    return {-max(z, 0.0) - prepared[3], {sigma * below, -z * below}};
  }
};

// With one parameter, the exponential.
template <int K>
struct WeibullKernel {
  static constexpr int kParameters = K, kPrepared = 2;
  static constexpr bool kLocates = false;

  static void prepare(double y, double* prepared) { prepared[0] = y, prepared[1] = std::log(y); }

  // sigma, and the cumulative hazard.
  static constexpr int kStages = 2;
  [[gnu::always_inline]] static Pack stage(int s, const Pack* prepared, const Pack* p) {
    if (s == 0) return K == 1 ? Pack(1.0) : exp(p[K - 1]);
    return exp(capped_log_power((prepared[1] - p[0]) * prepared[2]));
  }

  [[gnu::always_inline]] static KernelRows<2> evaluate(const Pack* prepared, const Pack* p) {
    const Pack sigma = prepared[2], hazard = prepared[3];
    const Pack z = min((prepared[1] - p[0]) * sigma, 300.0);
    return {z - hazard + (K == 1 ? Pack(0.0) : p[K - 1]) - prepared[1],
            {sigma * (hazard - 1.0), fma(z, 1.0 - hazard, 1.0)},
            {sigma * sigma, math::square(1 - math::kEuler) + math::kPi * math::kPi / 6}};
  }

  [[gnu::always_inline]] static KernelPlace<2> place(const Pack* prepared, const Pack* p) {
    const Pack sigma = prepared[2], z = min((prepared[1] - p[0]) * sigma, 300.0);
    const Sloped logit = logit_of_hazard(z, prepared[3]);
    return {logit.value, {-sigma * logit.slope, z * logit.slope}};
  }

  [[gnu::always_inline]] static KernelPlace<2> survival(const Pack* prepared, const Pack* p) {
    const Pack sigma = prepared[2], z = min((prepared[1] - p[0]) * sigma, 300.0);
    return {-prepared[3], {sigma * prepared[3], -z * prepared[3]}};
  }
};

struct GammaKernel {
  static constexpr int kParameters = 2, kPrepared = 2;
  static constexpr bool kLocates = false;

  static void prepare(double y, double* prepared) { prepared[0] = y, prepared[1] = std::log(y); }

  [[gnu::always_inline]] static KernelRows<2> evaluate(const Pack* prepared, const Pack* p) {
    const Pack log_a = p[1] * -2.0, a = exp(log_a), t = prepared[1] - p[0], rise = expm1(t);
    const Pack deviance = a * (rise - t);
    const Curved error = stirling_error(a, log_a);
    return {-math::kLogRoot2Pi - p[1] - prepared[1] - error.value - deviance,
            {a * rise, fma(fma(a, error.slope, deviance), 2.0, -1.0)},
            {a, fma(a * a * 4.0, error.curvature, 2.0)}};
  }
};

template <class Shape>
struct LocationScaleKernel {
  static constexpr int kParameters = 3, kPrepared = 1;
  static constexpr bool kLocates = false;

  static void prepare(double y, double* prepared) { prepared[0] = y; }

  [[gnu::always_inline]] static KernelRows<3> evaluate(const Pack* prepared, const Pack* p) {
    const Shape shape(p + 2);
    const Pack precision = exp(-p[1]), z = (prepared[0] - p[0]) * precision;
    const ShapeRows rows = shape.at(z);
    const std::array<Pack, 3> information = shape.information();
    return {rows.log_density - p[1],
            {-(rows.by_z * precision), -fma(rows.by_z, z, 1.0), rows.by_shape},
            {information[0] * precision * precision, information[1], information[2]}};
  }
};

template <class Shape>
struct BoxCoxKernel {
  static constexpr int kParameters = 3 + Shape::kShapes, kPrepared = 2;
  static constexpr bool kLocates = false;

  static void prepare(double y, double* prepared) { prepared[0] = y, prepared[1] = std::log(y); }

  [[gnu::always_inline]] static KernelRows<kParameters> evaluate(const Pack* prepared,
                                                                 const Pack* p) {
    const Shape shape(p + 3);
    const Pack precision = exp(-p[1]), nu = p[2], log_ratio = prepared[1] - p[0];
    // The cap keeps a gross outlier's squared scores finite.
    const Pack x = min(nu * log_ratio, 120.0), rise = expm1(x), scaled = log_ratio * precision;
    const Mask small = abs(x) < 0.01;
    const Pack over_x = 1.0 / select(small, 1.0, x);
    const Pack series = fma(fma(fma(fma(x, 1. / 720, 1. / 120), x, 1. / 24), x, 1. / 6), x, 0.5);
    const Pack remainder = select(small, series, (rise - x) * over_x * over_x);
    const Pack z = scaled * select(small, fma(x, series, 1.0), rise * over_x);
    const ShapeRows rows = shape.at(z);

    // y > 0 cuts the shape off at a distance of `reach`.
    const Mask uncut = abs(nu) < precision * 1e-100;
    const Pack over_nu = 1.0 / select(uncut, 1.0, nu), reach = precision * abs(over_nu);
    const ShapeRows edge = shape.at(reach);
    const Pack height =
        select(uncut | (edge.log_density < -700.0), 0.0, exp(max(edge.log_density, -700.0)));
    const Sloped cut = shape.beyond(reach, height, edge.by_shape);
    const Pack over_kept = 1.0 / (1.0 - cut.value), by_reach = reach * height * over_kept;

    const Pack score[] = {-fma(rows.by_z * precision, rise + 1.0, nu),
                          by_reach - fma(rows.by_z, z, 1.0),
                          fma(fma(rows.by_z * scaled, fma(x - 1.0, remainder, 1.0), 1.0), log_ratio,
                              by_reach * over_nu),
                          fma(cut.slope, over_kept, rows.by_shape)};
    // The shape's information leaves out the cut, so it gives way to the squared score where the
    // cut would matter.
    const std::array<Pack, 3> whole = shape.information();
    const Pack for_mu = fma(whole[0] * precision, precision, whole[1] * nu * nu);
    const Pack information[] = {select(cut.value < 1e-2, for_mu, square(score[0])),
                                select(cut.value < 1e-2, whole[1], square(score[1])),
                                square(score[2]),
                                select(cut.value < 1e-4, whole[2], square(score[3]))};
    KernelRows<kParameters> out;
    out.log_density = rows.log_density + x - p[1] - prepared[1] + log(over_kept);
    std::copy_n(score, kParameters, out.score);
    std::copy_n(information, kParameters, out.information);
    return out;
  }
};

struct SkewPowerKernel {
  static constexpr int kParameters = 4, kPrepared = 1;
  static constexpr bool kLocates = false;

  static void prepare(double y, double* prepared) { prepared[0] = y; }

  [[gnu::always_inline]] static KernelRows<4> evaluate(const Pack* prepared, const Pack* p) {
    const Pack residual = prepared[0] - p[0], tau = exp(p[3]), a = 1.0 / tau;
    const Mask tied = residual == 0.0, left = residual < 0.0;
    const Pack distance = select(tied, 1.0, residual);
    const Pack log_power =
        capped_log_power(tau * (log(abs(distance)) - p[1] + select(left, p[2], -p[2])));
    const Pack half_power = select(tied, 0.0, exp(log_power) * 0.5), pull = tau * half_power;
    const Pack nu2 = exp(p[2] + p[2]), balance = (1.0 - nu2) / (1.0 + nu2);
    const Curved gamma = log_gamma(a + 1.0);
    const Pack log_width = fma(a, math::kLog2, p[1]), mean_log = gamma.slope + math::kLog2;
    const Pack peak = exp(max(p[3] - fma(log_width, 2.0, gamma.value), -700.0));
    const Pack spread = max(fma(a + 1.0, gamma.curvature, -1.0), 0.0);
    return {p[2] - log(1.0 + nu2) - (log_width + gamma.value) - half_power,
            {pull / distance, pull - 1.0, balance + select(left, -pull, pull),
             fma(a, mean_log, -(half_power * log_power))},
            {peak / inverse_gamma_factor(a), tau, tau + fma(-balance, balance, 1.0),
             a * (square(mean_log + 1.0) + spread)}};
  }
};

}  // namespace distboost::simd
