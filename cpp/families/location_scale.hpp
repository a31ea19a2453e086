// Families that are a standard shape, moved and scaled.
#pragma once

#include "families/shapes.hpp"

namespace distboost::families {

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
      : LocationScale<T, StandardMinimum, true>(p[0] - log_gamma(1 + exp(-p[1])), -p[1]) {}

  void information(double* curvature) const {
    curvature[0] = 1 / square(this->scale);
    curvature[1] = kPi * kPi / 6 + square(digamma(1 + this->scale) - 1 + kEuler);
  }
};

}  // namespace distboost::families
