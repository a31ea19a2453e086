// The limits of maxima and of excesses. Their support ends where 1 + nu z falls to zero.
#pragma once

#include <algorithm>

#include "families/shapes.hpp"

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
    const double at = value(z), shape = value(nu), x = shape * at, inverse = 1 / (1 + x);
    if (x <= -1) {
      w = std::copysign(kInfinity, at);
    } else {
      const double own = abs(x) < 1e-17 ? at : log1p(x) / shape;
      const double by_nu =
          abs(x) < 0.01 ? at * at * polynomial(x, kSeries) : (at * inverse - own) / shape;
      w = chain(own, inverse, z, by_nu, nu);
    }
    log_slope = -nu * w;
    if (!kContinued) return;
    if (shape < 0 && x < kLeastGap - 1) {
      log_slope = -log(kLeastGap);
      w = (log(kLeastGap) + (1 + nu * z) / kLeastGap - 1) / nu;
    } else if (shape > 0 && value(w) < kLeastVariate) {
      log_slope = -nu * kLeastVariate;
      w = kLeastVariate + (z - restored(T(kLeastVariate), nu)) * exp(log_slope);
    }
  }

  // The z of a w.
  static T restored(const T& w, const T& nu) {
    const T x = nu * w;
    return abs(value(x)) < 0.25 ? w * (1 + x * exp_remainder(x)) : expm1(x) / nu;
  }
};

// The information is infinite from nu = -1/2 down, where a few rows at the end point hold it all.
inline double regular_shape(double nu) { return std::max(nu, -0.4); }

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
  T quantile(const LogTails<T>& tails) const {
    return Reduced::restored(gumbel.quantile(tails), nu);
  }
  Ends ends() const { return {nu > 0 ? -1 / nu : -kInfinity, nu < 0 ? -1 / nu : kInfinity}; }

  // Most models have one shape for all rows.
  void information(double* curvature) const {
    static thread_local double last[4] = {kNaN};
    if (last[0] != nu) last[0] = nu, work_out_information(last + 1);
    std::copy_n(last + 1, 3, curvature);
  }

  // Prescott and Walden (1980), and its Taylor series where that cancels.
  void work_out_information(double* curvature) const {
    static constexpr double kScale[] = {1.82368066, -0.66496981, 4.995710, -7.26784, 16.399, -31.8};
    static constexpr double kShape[] = {2.42360606, -5.4502141, 14.301896, -29.7793, 62.076, -126};
    const double k = regular_shape(nu), p = square(1 + k) * exp(log_gamma(1 + 2 * k));
    curvature[0] = p;
    if (abs(k) < 0.02) {
      curvature[1] = polynomial(k, kScale), curvature[2] = polynomial(k, kShape);
      return;
    }
    const Dual logged = log_gamma(Dual::variable(1 + k, 0));
    const double gamma = (1 + k) * exp(logged.value), q = gamma * (logged.slope[0] + 1 + 1 / k);
    curvature[1] = (1 - 2 * gamma + p) / (k * k);
    curvature[2] = (kPi * kPi / 6 + square(1 - kEuler + 1 / k) + (p / k - 2 * q) / k) / (k * k);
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

  T log_density(double y) const {
    const Reduced reduced(y / sigma, nu);
    return reduced.log_slope - reduced.w - log_sigma;
  }
  LogTails<T> log_tails(double y) const { return from_upper(-Reduced(y / sigma, nu).w); }
  double quantile(const LogTails<double>& tails) const {
    return sigma * Reduced::restored(-tails.upper, nu);
  }
  Ends ends() const { return {0, nu < 0 ? -sigma / nu : kInfinity}; }
  void information(double* curvature) const {
    const double k = regular_shape(nu);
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

  void information(double* curvature) const {
    curvature[0] = 1 / (1 + 2 * this->nu), curvature[1] = 1;
  }
};

}  // namespace distboost::families
