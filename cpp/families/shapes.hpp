// Standard distributions, from which families are made by shifting, scaling and skewing.
// Each is built from its kShapes shape parameters and has log_density(z) and log_tails(z).
// It may have a family's other members, in z. Its information is by the location, the log scale
// and then the shapes.
#pragma once

#include "families/family.hpp"

namespace distboost::families {

template <class T>
struct StandardNormal {
  static constexpr int kShapes = 0;
  static constexpr Coordinate kCoordinate = Coordinate::kNormalScore;
  explicit StandardNormal(const T*) {}

  T log_density(const T& z) const { return normal_log_density(z); }
  LogTails<T> log_tails(const T& z) const { return normal_tails(z); }
  T place(const T& z) const { return z; }
  Pack quantile(const LogTails<Pack>& tails) const { return normal_score(tails); }
  void information(Pack* curvature) const { curvature[0] = 1, curvature[1] = 2; }
};

template <class T>
struct StandardLogistic {
  static constexpr int kShapes = 0;
  static constexpr Coordinate kCoordinate = Coordinate::kLogit;
  static constexpr bool kCheapSurvival = true;
  explicit StandardLogistic(const T*) {}

  T log_density(const T& z) const {
    const Pack size = abs(value(z)), odds = exp(-size), tanh = (1.0 - odds) / (1.0 + odds);
    return chain(fma(log1p(odds), -2.0, -size), select(value(z) < 0.0, tanh, -tanh), z);
  }
  LogTails<T> log_tails(const T& z) const { return logistic_tails(z); }
  T place(const T& z) const { return z; }
  Pack quantile(const LogTails<Pack>& tails) const { return tails.lower - tails.upper; }
  void information(Pack* curvature) const {
    curvature[0] = 1. / 3, curvature[1] = (3 + kPi * kPi) / 9;
  }
};

// The log of a standard exponential, skewed to the left, or with kSign = -1 its mirror image.
template <class T, int kSign>
struct StandardExtreme {
  static constexpr int kShapes = 0;
  static constexpr bool kCheapSurvival = kSign > 0;
  explicit StandardExtreme(const T*) {}

  T log_density(const T& z) const { return kSign * z - exp(kSign * z); }
  LogTails<T> log_tails(const T& z) const {
    const T x = kSign * z, hazard = exp(x);
    const LogTails<T> tails{select(value(x) < -40.0, x, log_complement(-hazard)), -hazard};
    return kSign > 0 ? tails : tails.mirrored();
  }
  Tail<T> log_tail(const T& z) const {
    const T x = kSign * z;
    const Mask is_far = value(x) < -40.0;
    return {select(is_far, x, -exp(x)), kSign > 0 ? is_far : ~is_far, is_far | ~is_far};
  }
  Pack quantile(const LogTails<Pack>& tails) const {
    return kSign * log(-(kSign > 0 ? tails.upper : tails.lower));
  }
  void information(Pack* curvature) const {
    curvature[0] = 1, curvature[1] = square(1 - kEuler) + kPi * kPi / 6;
  }
};

template <class T>
using StandardMinimum = StandardExtreme<T, 1>;
template <class T>
using StandardMaximum = StandardExtreme<T, -1>;

// The tails of a symmetric shape. `beyond(log |z|, log density of that)` is log P(|Z| > |z|).
template <class T, class Shape, class Beyond>
LogTails<T> symmetric_tails(const Shape& shape, const T& z, Beyond beyond) {
  const Mask is_zero = value(z) == 0.0;
  const T height = shape.log_density(z) + kLog2, log_size = log(select(is_zero, 1.0, abs(z)));
  T tail = select(value(log_size) == kInfinity, -kInfinity, beyond(log_size, height + log_size));
  replace(tail, is_zero, [&] { return -exp(height) * z; });
  return from_tail(value(z) < 0.0, tail - kLog2);
}

template <class T>
struct StandardT {
  static constexpr int kShapes = 1;
  T log_df, df, inverse, peak;
  explicit StandardT(const T* shapes)
      : log_df(shapes[0]), df(exp(log_df)), inverse(1.0 / df), peak(t_log_peak(df)) {}

  T log_density(const T& z) const {
    T spread = log1p(z * z * inverse);
    replace(spread, abs(value(z)) > 1e100, [&] { return 2.0 * log(abs(z)) - log_df; });
    return peak - 0.5 * (df + 1.0) * spread;
  }
  LogTails<T> log_tails(const T& z) const {
    return symmetric_tails(*this, z, [&](const T& log_size, const T& density) {
      return both(beta_tail(0.5 * df, 0.5, log_df - 2.0 * log_size, density - kLog2)).lower;
    });
  }
  void information(Pack* curvature) const {
    const Pack n = value(df), over_3 = 1.0 / (n + 3.0);
    curvature[0] = (n + 1.0) * over_3;
    curvature[1] = 2.0 * n * over_3;
    const Pack excess = trigamma_excess(0.5 * n) - trigamma_excess(0.5 * n + 0.5);
    curvature[2] =
        select(n > 1e5, 3.5 * square(value(inverse)), n * (0.25 * n * excess - over_3 / (n + 1.0)));
  }
};

// The density is proportional to exp(-|z|^power / 2).
template <class T>
struct StandardPower {
  static constexpr int kShapes = 1;
  T log_power, power, a;
  Dual<0> once;  // lgamma(1 + a)
  T peak;
  explicit StandardPower(const T* shapes)
      : log_power(shapes[0]),
        power(exp(log_power)),
        a(1.0 / power),
        once(log_gamma(Dual<0>::variable(1.0 + value(a), 0))),
        peak(-(1.0 + a) * kLog2 - chain(once.value, once.slope[0], a)) {}

  T log_density(const T& z) const {
    const Mask is_zero = value(z) == 0.0;
    return peak - select(is_zero, 0.0, 0.5 * exp(power * log(select(is_zero, 1.0, abs(z)))));
  }
  LogTails<T> log_tails(const T& z) const {
    return symmetric_tails(*this, z, [&](const T& log_size, const T& density) {
      return both(gamma_tail(a, power * log_size - kLog2 + log_power, density - log_power)).upper;
    });
  }
  void information(Pack* curvature) const { stretched_information(0.0, 0.0, curvature); }

  // Of z / stretch, where `slope` is that of the stretch's log in a.
  void stretched_information(Pack log_stretch, Pack slope, Pack* curvature) const {
    // 1 / Gamma(2 - x) to 1e-6. The location's information is infinite from a = 2, so x stops
    // short.
    static constexpr double kInverseGamma[] = {1.00000095,   0.422703157,    -0.231962469,
                                               -0.197068458, -0.00915997221, -0.00357114153,
                                               0.0236967022, -0.00463966817};
    const Pack x = value(a), spread = (x + 1.0) * trigamma_excess(x + 1.0);
    curvature[0] =
        exp(max(value(log_power) + 2.0 * (log_stretch - x * kLog2) - once.value, -700.0)) /
        polynomial(min(x, 1.5), kInverseGamma);
    curvature[1] = value(power);
    curvature[2] = x * (square(once.slope[0] + kLog2 + 1.0 - slope) + spread);
  }
};

// The same, scaled to a variance of one.
template <class T>
struct UnitPower {
  static constexpr int kShapes = 1;
  StandardPower<T> shape;
  Sloped in_a;
  T log_stretch, stretch;
  explicit UnitPower(const T* shapes) : shape(shapes) {
    const Pack a = value(shape.a);
    const Dual<0> thrice = log_gamma(Dual<0>::variable(1.0 + 3.0 * a, 0, 3.0));
    in_a = {a * kLog2 + 0.5 * (thrice.value - shape.once.value - std::log(3.0)),
            kLog2 + 0.5 * (thrice.slope[0] - shape.once.slope[0])};
    log_stretch = chain(in_a, shape.a), stretch = exp(log_stretch);
  }

  T log_density(const T& z) const { return shape.log_density(z * stretch) + log_stretch; }
  LogTails<T> log_tails(const T& z) const { return shape.log_tails(z * stretch); }
  void information(Pack* curvature) const {
    shape.stretched_information(in_a.value, in_a.slope, curvature);
  }
};

}  // namespace distboost::families
