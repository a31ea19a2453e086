// The limits of maxima and of excesses. Their support ends where 1 + nu z falls to zero.
#pragma once

#include "families/location_scale.hpp"

namespace distboost::families {

// The reduced variate w = log(1 + nu z) / nu, which is z at nu = 0.
//
// With kContinued it goes straight on from just inside the end point. That is still a distribution,
// and the same one wherever a fit can end. But a row that a step, a batch or a start has left
// outside gets a finite loss, and scores that bring it back.
template <class T, bool kContinued>
struct ReducedVariate {
  // The last 1 + nu z before an upper end, and the last w before a lower one.
  static constexpr double kLeastGap = 1e-7, kLeastVariate = -10;
  T w, log_slope;

  ReducedVariate(const T& z, const T& nu) {
    // The derivative of log(1 + x) / x.
    static constexpr double kSeries[] = {-1. / 2, 2. / 3, -3. / 4, 4. / 5,
                                         -5. / 6, 6. / 7, -7. / 8, 8. / 9};
    const Pack at = value(z), shape = value(nu), x = shape * at, inverse = 1.0 / (1.0 + x);
    const Pack own = select(abs(x) < 1e-17, at, log1p(x) / shape);
    const Pack by_nu =
        select(abs(x) < 0.01, at * at * polynomial(x, kSeries), (at * inverse - own) / shape);
    w = select(x <= -1.0, at * kInfinity, chain(own, inverse, z, by_nu, nu));
    log_slope = -nu * w;
    if (!kContinued) return;
    const Mask is_high = (shape < 0.0) & (x < kLeastGap - 1);
    const Mask is_low = (shape > 0.0) & (value(w) < kLeastVariate);
    if (!any(is_high | is_low)) return;
    log_slope =
        select(is_high, -std::log(kLeastGap), select(is_low, -nu * kLeastVariate, log_slope));
    const T high = (std::log(kLeastGap) + (1.0 + nu * z) / kLeastGap - 1.0) / nu;
    const T low = kLeastVariate + (z - box_cox_of_log(T(kLeastVariate), nu)) * exp(log_slope);
    w = select(is_high, high, select(is_low, low, w));
  }
};

// The information is infinite from nu = -1/2 down, where a few rows at the end point hold it all.
inline Pack regular_shape(Pack nu) { return max(nu, -0.4); }

template <class T, bool kContinued>
struct StandardGev {
  static constexpr int kShapes = 1;
  using Reduced = ReducedVariate<T, kContinued>;
  T nu;
  StandardMaximum<T> gumbel{nullptr};
  explicit StandardGev(const T* shapes) : nu(shapes[0]) {}

  T log_density(const T& z) const {
    const Reduced reduced(z, nu);
    return gumbel.log_density(reduced.w) + reduced.log_slope;
  }
  LogTails<T> log_tails(const T& z) const { return gumbel.log_tails(Reduced(z, nu).w); }
  Pack quantile(const LogTails<Pack>& tails) const {
    return box_cox_of_log(gumbel.quantile(tails), value(nu));
  }
  Ends ends() const {
    const Pack k = value(nu);
    return {select(k > 0.0, -1.0 / k, -kInfinity), select(k < 0.0, -1.0 / k, kInfinity)};
  }

  // Prescott and Walden (1980), and its Taylor series where that cancels.
  void information(Pack* curvature) const {
    static constexpr double kScale[] = {1.82368066, -0.66496981, 4.995710, -7.26784, 16.399, -31.8};
    static constexpr double kShape[] = {2.42360606, -5.4502141, 14.301896, -29.7793, 62.076, -126};
    const Pack k = regular_shape(value(nu)), inverse = 1.0 / k;
    const Pack p = square(1.0 + k) * exp(log_gamma(1.0 + 2.0 * k));
    const Dual<0> logged = log_gamma(Dual<0>::variable(1.0 + k, 0));
    const Pack gamma = (1.0 + k) * exp(logged.value), q = gamma * (logged.slope[0] + 1.0 + inverse);
    const Pack by_shape =
        kPi * kPi / 6 + square(1 - kEuler + inverse) + (p * inverse - 2.0 * q) * inverse;
    const Mask is_near = abs(k) < 0.02;
    curvature[0] = p;
    curvature[1] =
        select(is_near, polynomial(k, kScale), (1.0 - 2.0 * gamma + p) * square(inverse));
    curvature[2] = select(is_near, polynomial(k, kShape), by_shape * square(inverse));
  }
};

template <class T>
using ExactGevShape = StandardGev<T, false>;
template <class T>
using ContinuedGevShape = StandardGev<T, true>;
template <class T>
using ExtremeValue = LocationScale<T, ExactGevShape>;
template <class T>
using ContinuedExtremeValue = LocationScale<T, ContinuedGevShape>;

// The reduced variate of y / sigma is a standard exponential.
template <class T, bool kContinued>
struct Excess {
  static constexpr int kParameters = 2;
  static constexpr Support kSupport = Support::kPositive;
  using Reduced = ReducedVariate<T, kContinued>;
  T log_sigma, sigma, nu;
  explicit Excess(const T* p) : Excess(p[0], p[1]) {}
  Excess(const T& log_sigma, const T& nu) : log_sigma(log_sigma), sigma(exp(log_sigma)), nu(nu) {}

  T log_density(const Response& y) const {
    const Reduced reduced(y.y / sigma, nu);
    return reduced.log_slope - reduced.w - log_sigma;
  }
  LogTails<T> log_tails(const Response& y) const { return from_upper(-Reduced(y.y / sigma, nu).w); }
  Pack quantile(const LogTails<Pack>& tails) const {
    return sigma * box_cox_of_log(-tails.upper, nu);
  }
  Ends ends() const { return {0.0, select(nu < 0.0, -sigma / nu, kInfinity)}; }
  void information(Pack* curvature) const {
    const Pack k = regular_shape(value(nu));
    curvature[0] = 1 / (1 + 2 * k), curvature[1] = 2 * curvature[0] / (1 + k);
  }
};

template <class T>
using GeneralisedPareto = Excess<T, false>;
template <class T>
using ContinuedGeneralisedPareto = Excess<T, true>;

// The upper tail is (1 + y / mu)^(-1 / sigma).
template <class T>
struct Pareto2 : GeneralisedPareto<T> {
  explicit Pareto2(const T* p) : GeneralisedPareto<T>(p[0] + p[1], exp(p[1])) {}

  void information(Pack* curvature) const {
    curvature[0] = 1 / (1 + 2 * value(this->nu)), curvature[1] = 1;
  }
};

}  // namespace distboost::families
