// The most used families again, for packs of rows and with hand-written scores. A kernel has
//
//   kParameters, and kPrepared columns that `prepare` makes from y
//   evaluate(prepared, p), with p on the natural scale
//   kLocates: whether `evaluate` also gives the coordinate kCoordinate. If not, column 0 is y.
#pragma once

#include "likelihood/margin.hpp"
#include "math/pack_special.hpp"
#include "math/special.hpp"

namespace distboost::simd {

template <int K>
struct KernelRows {
  Pack log_density;
  Pack score[K];
  Pack information[K];
  Pack coordinate = 0.0;
  Pack coordinate_slope[K] = {};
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

  [[gnu::always_inline]] static KernelRows<2> evaluate(const Pack* prepared, const Pack* p) {
    const Pack sigma = exp(p[1]), z = (prepared[0] - p[0]) * sigma, size = abs(z);
    const Pack odds = exp(max(-size, -100.0)), tanh_half = (1.0 - odds) / (1.0 + odds);
    return {fma(log(1.0 + odds), -2.0, p[1] - prepared[0] - size),
            {sigma * select(z < 0.0, -tanh_half, tanh_half), fma(-size, tanh_half, 1.0)},
            {sigma * sigma * (1. / 3), (3 + math::kPi * math::kPi) / 9},
            z,
            {-sigma, z}};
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

struct StudentTKernel {
  static constexpr int kParameters = 3, kPrepared = 1;
  static constexpr bool kLocates = false;

  static void prepare(double y, double* prepared) { prepared[0] = y; }

  [[gnu::always_inline]] static KernelRows<3> evaluate(const Pack* prepared, const Pack* p) {
    const Pack precision = exp(-p[1]), z = (prepared[0] - p[0]) * precision, z2 = z * z;
    const Pack nu = exp(p[2]), inverse = 1.0 / nu, a = nu * 0.5, log_a = p[2] - math::kLog2;
    const Pack step = log1p(inverse), spread = log1p(z2 * inverse);
    const Curved low = stirling_error(a, log_a), high = stirling_error(a + 0.5, log_a + step);
    const Pack weight = (nu + 1.0) / (nu + z2), by_scale = fma(weight, z2, -1.0);
    const Pack over_1 = 1.0 / (nu + 1.0), over_3 = 1.0 / (nu + 3.0);
    const Pack by_nu =
        fma(a, (high.slope - low.slope) + (step - spread), (by_scale + over_1) * 0.5);
    const Pack nu_information =
        fma(a * a, low.curvature - high.curvature, over_1 * over_1 * over_3 * fma(nu, 2.5, 1.5));
    return {(high.value - low.value) + fma(a, step, -0.5 - math::kLogRoot2Pi) -
                fma(a + 0.5, spread, p[1]),
            {weight * z * precision, by_scale, by_nu},
            {precision * precision * (nu + 1.0) * over_3, (nu + nu) * over_3, nu_information}};
  }
};

struct NegativeBinomialKernel {
  static constexpr int kParameters = 2, kPrepared = 2;
  static constexpr bool kLocates = false;

  static void prepare(double y, double* prepared) {
    prepared[0] = y;
    prepared[1] = y + math::log_gamma(y + 1);
  }

  [[gnu::always_inline]] static KernelRows<2> evaluate(const Pack* prepared, const Pack* p) {
    const Pack y = prepared[0], mu = exp(p[0]), size = exp(-p[1]), total = size + y;
    const Pack inverse = 1.0 / (size + mu), ratio = total * inverse, excess = (y - mu) * inverse;
    // The correction makes this log1p(excess) near the Poisson limit, at the cost of one log.
    const Pack log_ratio =
        log(ratio) + select(abs(excess) < 1e-2, (excess - (ratio - 1.0)) * (2.0 - ratio), 0.0);
    const Pack growth = log(total / size), share = mu * inverse;
    const Curved low = stirling_error(size, -p[1]), high = stirling_error(total, growth - p[1]);
    const Pack by_size = (high.slope - low.slope) + (log_ratio - excess);
    // Fisher's (1941) series for sigma's information is known at both ends of `share`, and this
    // blend of the two stays within a third of it.
    const Pack size_share = size / (size + 1.0), sparse = size_share * 0.5;
    const Pack dense = fma(size * size, low.curvature, 0.5);
    const Pack blend = exp((log_ratio - growth) * size_share * 0.75);
    return {(high.value - low.value) + fma(total, log_ratio, growth * -0.5) +
                fma(y, p[0], -prepared[1]),
            {size * excess, -fma(size, by_size, y / total * 0.5)},
            {size * share, share * share * fma(blend, sparse - dense, dense)}};
  }
};

struct SkewPowerKernel {
  static constexpr int kParameters = 4, kPrepared = 1;
  static constexpr bool kLocates = false;

  static void prepare(double y, double* prepared) { prepared[0] = y; }

  // 1 / Gamma(2 - a) to 1e-6. The information in mu is infinite from a = 2, so a stops at 1.5.
  static Pack inverse_gamma_factor(Pack a) {
    const Pack x = min(a, 1.5), x2 = x * x;
    const Pack low = fma(fma(x, -0.197068458, -0.231962469), x2, fma(x, 0.422703157, 1.00000095));
    const Pack high =
        fma(fma(x, -0.00463966817, 0.0236967022), x2, fma(x, -0.00357114153, -0.00915997221));
    return fma(high, x2 * x2, low);
  }

  [[gnu::always_inline]] static KernelRows<4> evaluate(const Pack* prepared, const Pack* p) {
    const Pack residual = prepared[0] - p[0], tau = exp(p[3]), a = 1.0 / tau;
    const Mask tied = residual == 0.0, left = residual < 0.0;
    const Pack distance = select(tied, 1.0, residual);
    // The cap keeps a gross outlier's density, score and squared score finite.
    const Pack log_power =
        clamp(tau * (log(abs(distance)) - p[1] + select(left, p[2], -p[2])), -700.0, 300.0);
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
