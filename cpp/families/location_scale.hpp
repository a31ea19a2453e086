// Families that are a standard shape, moved and scaled.
#pragma once

#include "families/shapes.hpp"

namespace distboost::families {

// y, or with kLogged its log, is the first parameter plus the scale times a standard shape.
template <class T, template <class> class Shape, bool kLogged = false>
struct LocationScale {
  static constexpr int kParameters = 2 + Shape<T>::kShapes;
  static constexpr Support kSupport = kLogged ? Support::kPositive : Support::kReal;
  static constexpr Coordinate kCoordinate = kCoordinateOf<Shape<T>>;
  static constexpr bool kCheapSurvival = kHasCheapSurvival<Shape<T>>;
  T location, log_scale, precision;
  Shape<T> shape;

  explicit LocationScale(const T* p) : LocationScale(p[0], p[1], p + 2) {}
  LocationScale(const T& location, const T& log_scale, const T* shapes = nullptr)
      : location(location), log_scale(log_scale), precision(exp(-log_scale)), shape(shapes) {}

  T standardise(const Response& y) const {
    return ((kLogged ? y.log_y : y.y) - location) * precision;
  }
  T log_density(const Response& y) const {
    return shape.log_density(standardise(y)) - (kLogged ? log_scale + y.log_y : log_scale);
  }
  LogTails<T> log_tails(const Response& y) const { return shape.log_tails(standardise(y)); }

  // These exist if the shape has them.
  template <class S = Shape<T>, class = decltype(&S::place)>
  T place(const Response& y) const {
    return shape.place(standardise(y));
  }
  template <class S = Shape<T>, class = decltype(&S::log_tail)>
  Tail<T> log_tail(const Response& y, const T&) const {
    return shape.log_tail(standardise(y));
  }
  template <class S = Shape<T>, class = decltype(&S::ends)>
  Ends ends() const {
    static_assert(!kLogged);
    return {location + shape.ends().least / precision,
            location + shape.ends().greatest / precision};
  }
  template <class S = Shape<T>, class = decltype(std::declval<S>().quantile({}))>
  Pack quantile(const LogTails<Pack>& tails) const {
    const Pack x = location + shape.quantile(tails) / precision;
    return kLogged ? exp(x) : x;
  }
  template <class S = Shape<T>, class = decltype(&S::information)>
  void information(Pack* curvature) const {
    shape.information(curvature);
    curvature[0] *= square(value(precision));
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

  // The log of what takes z to the symmetric shape.
  T turn(Mask is_left) const { return select(is_left, log_nu, -log_nu); }

  T log_density(const T& z) const {
    return shape.log_density(z * exp(turn(value(z) < 0.0))) - log_cosh(log_nu);
  }
  LogTails<T> log_tails(const T& z) const {
    const Mask is_left = value(z) < 0.0;
    const T outer = shape.log_tails(abs(z) * exp(turn(is_left))).upper;
    return from_tail(is_left, outer + kLog2 - softplus(2.0 * turn(is_left)));
  }
  template <class S = Shape<T>, class = decltype(std::declval<S>().quantile({}))>
  Pack quantile(const LogTails<Pack>& tails) const {
    const Mask is_left = tails.lower < -softplus(2.0 * log_nu);
    const Pack outer = select(is_left, tails.lower, tails.upper) + softplus(2.0 * turn(is_left));
    return shape.quantile(from_tail(is_left, outer - kLog2)) * exp(-turn(is_left));
  }
  void information(Pack* curvature) const {
    shape.information(curvature);
    if (kShapes > 1) curvature[3] = curvature[2];
    const Pack odds = exp(-2.0 * abs(value(log_nu)));
    curvature[2] = curvature[1] + 4.0 * odds / square(1.0 + odds);
  }
};

template <class T>
using Normal = LocationScale<T, StandardNormal>;
template <class T>
using Logistic = LocationScale<T, StandardLogistic>;
template <class T>
using Gumbel = LocationScale<T, StandardMinimum>;
template <class T>
using ReverseGumbel = LocationScale<T, StandardMaximum>;
template <class T>
using StudentT = LocationScale<T, StandardT>;
template <class T>
using PowerExponential = LocationScale<T, UnitPower>;
template <class T>
using LogNormal = LocationScale<T, StandardNormal, true>;

template <class T>
using TwoPieceNormal = TwoPiece<T, StandardNormal>;
template <class T>
using TwoPieceT = TwoPiece<T, StandardT>;
template <class T>
using TwoPiecePower = TwoPiece<T, StandardPower>;

template <class T>
using SkewNormal2 = LocationScale<T, TwoPieceNormal>;
template <class T>
using SkewT3 = LocationScale<T, TwoPieceT>;
template <class T>
using SkewPower3 = LocationScale<T, TwoPiecePower>;

// In these sigma is a power: the scale of log y is 1 / sigma.
template <class T>
struct LogLogistic : LocationScale<T, StandardLogistic, true> {
  explicit LogLogistic(const T* p) : LocationScale<T, StandardLogistic, true>(p[0], -p[1]) {}
};

template <class T>
struct Weibull : LocationScale<T, StandardMinimum, true> {
  explicit Weibull(const T* p) : LocationScale<T, StandardMinimum, true>(p[0], -p[1]) {}
};

template <class T>
struct Exponential : LocationScale<T, StandardMinimum, true> {
  static constexpr int kParameters = 1;
  explicit Exponential(const T* p) : LocationScale<T, StandardMinimum, true>(p[0], 0.0) {}
};

// The Weibull whose mu is its mean.
template <class T>
struct Weibull3 : LocationScale<T, StandardMinimum, true> {
  explicit Weibull3(const T* p)
      : LocationScale<T, StandardMinimum, true>(p[0] - log_gamma(1.0 + exp(-p[1])), -p[1]) {}

  void information(Pack* curvature) const {
    const Pack power = value(this->precision);
    curvature[0] = square(power);
    curvature[1] = kPi * kPi / 6 + square(digamma(1.0 + 1.0 / power) - 1.0 + kEuler);
  }
};

}  // namespace distboost::families
