// Standard distributions, from which families are made by shifting, scaling and skewing.
// Each is built from its kShapes shape parameters and has log_density(z) and log_tails(z).
#pragma once

#include "families/family.hpp"

namespace distboost::families {

template <class T>
struct StandardNormal {
  static constexpr int kShapes = 0;
  explicit StandardNormal(const T*) {}

  T log_density(const T& z) const { return normal_log_density(z); }
  LogTails<T> log_tails(const T& z) const { return normal_tails(z); }
  T quantile(const LogTails<T>& tails) const { return normal_score(tails); }
  // By the location, the log scale and then the shapes.
  void information(double* curvature) const { curvature[0] = 1, curvature[1] = 2; }
};

template <class T>
struct StandardLogistic {
  static constexpr int kShapes = 0;
  explicit StandardLogistic(const T*) {}

  T log_density(const T& z) const { return -2 * (log_cosh(0.5 * z) + kLog2); }
  LogTails<T> log_tails(const T& z) const { return logistic_tails(z); }
  T quantile(const LogTails<T>& tails) const { return tails.lower - tails.upper; }
  void information(double* curvature) const {
    curvature[0] = 1. / 3, curvature[1] = (3 + kPi * kPi) / 9;
  }
};

// The log of a standard exponential, skewed to the left, or with kSign = -1 its mirror image.
template <class T, int kSign>
struct StandardExtreme {
  static constexpr int kShapes = 0;
  explicit StandardExtreme(const T*) {}

  T log_density(const T& z) const { return kSign * z - exp(kSign * z); }
  LogTails<T> log_tails(const T& z) const {
    const T x = kSign * z, hazard = exp(x);
    const LogTails<T> tails{value(x) < -40 ? x : log_complement(-hazard), -hazard};
    return kSign > 0 ? tails : tails.mirrored();
  }
  T quantile(const LogTails<T>& tails) const {
    return kSign * log(-(kSign > 0 ? tails.upper : tails.lower));
  }
  void information(double* curvature) const {
    curvature[0] = 1, curvature[1] = square(1 - kEuler) + kPi * kPi / 6;
  }
};

template <class T>
using StandardMinimum = StandardExtreme<T, 1>;
template <class T>
using StandardMaximum = StandardExtreme<T, -1>;

// The tails of a symmetric shape, from `beyond(log |z|)`, which is log P(|Z| > |z|).
template <class T, class Shape, class Beyond>
LogTails<T> symmetric_tails(const Shape& shape, const T& z, Beyond beyond) {
  if (value(z) == 0) {
    const T slope = 2 * exp(shape.log_density(z)) * z;
    return {slope - kLog2, -slope - kLog2};
  }
  const LogTails<T> tails = from_upper(beyond(log(abs(z))) - kLog2);
  return value(z) > 0 ? tails : tails.mirrored();
}

template <class T>
struct StandardT {
  static constexpr int kShapes = 1;
  T log_df, df, peak;
  explicit StandardT(const T* shapes)
      : log_df(shapes[0]),
        df(exp(log_df)),
        peak(stirling_error(0.5 * df + 0.5) - stirling_error(0.5 * df) +
             0.5 * (df * log1p(1 / df) - 1) - kLogRoot2Pi) {}

  T log_density(const T& z) const {
    const T spread = abs(value(z)) < 1e100 ? log1p(z * z / df) : 2 * log(abs(z)) - log_df;
    return peak - 0.5 * (df + 1) * spread;
  }
  LogTails<T> log_tails(const T& z) const {
    return symmetric_tails(*this, z, [&](const T& log_size) {
      return beta_tails(0.5 * df, T(0.5), log_df - 2 * log_size).lower;
    });
  }
  void information(double* curvature) const {
    curvature[0] = (df + 1) / (df + 3);
    curvature[1] = 2 * df / (df + 3);
    const double excess = trigamma_excess(df / 2) - trigamma_excess(df / 2 + 0.5);
    curvature[2] = df > 1e5 ? 3.5 / square(df) : df * (df * excess / 4 - 1 / ((df + 1) * (df + 3)));
  }
};

// The density is proportional to exp(-|z|^power / 2).
template <class T>
struct StandardPower {
  static constexpr int kShapes = 1;
  T log_power, power, a, peak;
  explicit StandardPower(const T* shapes)
      : log_power(shapes[0]),
        power(exp(log_power)),
        a(1 / power),
        peak(-(1 + a) * kLog2 - log_gamma(1 + a)) {}

  T log_density(const T& z) const {
    return value(z) == 0 ? peak : peak - 0.5 * exp(power * log(abs(z)));
  }
  LogTails<T> log_tails(const T& z) const {
    return symmetric_tails(*this, z, [&](const T& log_size) {
      return gamma_tails(a, power * log_size - kLog2 + log_power).upper;
    });
  }
};

// The same, scaled to a variance of one.
template <class T>
struct UnitPower {
  static constexpr int kShapes = 1;
  StandardPower<T> shape;
  T log_stretch, stretch;
  explicit UnitPower(const T* shapes)
      : shape(shapes),
        log_stretch(shape.a * kLog2 + 0.5 * (log_gamma(3 * shape.a) - log_gamma(shape.a))),
        stretch(exp(log_stretch)) {}

  T log_density(const T& z) const { return shape.log_density(z * stretch) + log_stretch; }
  LogTails<T> log_tails(const T& z) const { return shape.log_tails(z * stretch); }
};

// y, or with kLogged its log, is the first parameter plus the scale times a standard shape.
template <class T, template <class> class Shape, bool kLogged = false>
struct LocationScale {
  static constexpr int kParameters = 2 + Shape<T>::kShapes;
  static constexpr Support kSupport = kLogged ? Support::kPositive : Support::kReal;
  T location, log_scale, scale;
  Shape<T> shape;

  explicit LocationScale(const T* p) : LocationScale(p[0], p[1], p + 2) {}
  LocationScale(const T& location, const T& log_scale, const T* shapes = nullptr)
      : location(location), log_scale(log_scale), scale(exp(log_scale)), shape(shapes) {}

  T standardise(double y) const { return ((kLogged ? log(y) : y) - location) / scale; }
  T log_density(double y) const {
    return shape.log_density(standardise(y)) - log_scale - (kLogged ? log(y) : 0);
  }
  LogTails<T> log_tails(double y) const { return shape.log_tails(standardise(y)); }

  // These three exist if the shape has them.
  template <class S = Shape<T>, class = decltype(&S::ends)>
  Ends ends() const {
    static_assert(!kLogged);
    return {location + scale * shape.ends().least, location + scale * shape.ends().greatest};
  }
  template <class S = Shape<T>, class = decltype(&S::quantile)>
  double quantile(const LogTails<double>& tails) const {
    const double x = location + scale * shape.quantile(tails);
    return kLogged ? exp(x) : x;
  }
  template <class S = Shape<T>, class = decltype(&S::information)>
  void information(double* curvature) const {
    shape.information(curvature);
    curvature[0] /= square(scale);
  }
};

// Fernandez and Steel's skewing of a symmetric shape: the right half is stretched by nu and the
// left by 1 / nu. The shape parameters are nu and then the shape's own.
template <class T, template <class> class Shape>
struct TwoPiece {
  static constexpr int kShapes = 1 + Shape<T>::kShapes;
  T log_nu;
  Shape<T> shape;
  explicit TwoPiece(const T* shapes) : log_nu(shapes[0]), shape(shapes + 1) {}

  T log_density(const T& z) const {
    const T stretch = exp(value(z) < 0 ? log_nu : -log_nu);
    return shape.log_density(z * stretch) + kLog2 + log_nu - softplus(2 * log_nu);
  }
  LogTails<T> log_tails(const T& z) const {
    if (value(z) < 0) {
      return from_lower(shape.log_tails(z * exp(log_nu)).lower + kLog2 - softplus(2 * log_nu));
    }
    return from_upper(shape.log_tails(z * exp(-log_nu)).upper + kLog2 - softplus(-2 * log_nu));
  }
  template <class S = Shape<T>, class = decltype(&S::information)>
  void information(double* curvature) const {
    shape.information(curvature);
    if (kShapes > 1) curvature[3] = curvature[2];
    curvature[2] = curvature[1] + 1 / square(std::cosh(log_nu));
  }
};

}  // namespace distboost::families
