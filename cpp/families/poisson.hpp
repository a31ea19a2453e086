// The Poisson, and its mixture over an inverse Gaussian.
#pragma once

#include <array>

#include "families/summed_tails.hpp"

namespace distboost::families {

template <class T>
struct Poisson {
  static constexpr int kParameters = 1;
  static constexpr Support kSupport = Support::kCounts;
  T log_mu;
  explicit Poisson(const T* p) : log_mu(p[0]) {}

  T log_density(double y) const {
    if (y == 0) return -exp(log_mu);
    return 0.5 * -log(y) - kLogRoot2Pi - stirling_error(y) - y * exp_excess(log_mu - log(y));
  }
  LogTails<T> log_tails(double y) const {
    return y == 0 ? from_lower(log_density(0))
                  : gamma_tails(T(y + 1), log_mu - log(y + 1)).mirrored();
  }
  void information(double* curvature) const { curvature[0] = exp(log_mu); }
};

// Debye's polynomials (DLMF 10.41.9): u_k(p) is p^k times the polynomial in p^2 of row k.
inline constexpr int kDebyeTerms = 9;
inline constexpr auto kDebye = [] {
  std::array<std::array<double, kDebyeTerms>, kDebyeTerms> u{{{1}}};
  for (int k = 0; k + 1 < kDebyeTerms; ++k) {
    for (int j = 0; j <= k; ++j) {
      const double power = k + 2 * j;
      u[k + 1][j] += u[k][j] * (power / 2 + 1 / (8 * (power + 1)));
      u[k + 1][j + 1] -= u[k][j] * (power / 2 + 5 / (8 * (power + 3)));
    }
  }
  return u;
}();

// Mean mu and variance mu + sigma mu^2. With s^2 = 1 + 2 sigma mu and alpha = s / sigma, the mass
// is that at zero times (mu / s)^y K_{y - 1/2}(alpha) / (K_{1/2}(alpha) y!).
template <class T>
struct PoissonInverseGaussian {
  static constexpr int kParameters = 2;
  static constexpr Support kSupport = Support::kCounts;
  T mu, log_rate, alpha, at_zero;

  explicit PoissonInverseGaussian(const T* p) : mu(exp(p[0])) {
    const T log_s = 0.5 * softplus(kLog2 + p[0] + p[1]);
    log_rate = p[0] - log_s, alpha = exp(log_s - p[1]), at_zero = -2 * mu / (1 + exp(log_s));
  }

  T log_density(double y) const {
    if (y == 0) return at_zero;
    return at_zero + (y < 32 ? by_recurrence(y) : by_expansion(y));
  }
  LogTails<T> log_tails(double y) const { return summed_tails(*this, y, value(mu), kInfinity); }

  // The information in mu has no closed form. This joins the Poisson's to the inverse Gaussian's.
  void information(double* curvature) const {
    const double excess = mu * mu / (alpha * exp(log_rate));  // sigma mu
    curvature[0] = mu / (1 + excess) - expm1(at_zero) * square(excess / (1 + excess)) / 2;
  }

  T by_recurrence(double y) const {
    // The Bessel ratios are scaled by powers of `shrink`, so that none overflows.
    const T inverse = 1 / (1 + alpha), shrink = alpha * inverse, shrink2 = shrink * shrink;
    T previous = 1.0, current = shrink;
    double factorial = 1;
    for (int k = 1; k < y; ++k) {
      const T next = shrink2 * previous + (2 * k - 1) * inverse * current;
      previous = current, current = next, factorial *= k + 1;
    }
    return y * (log_rate + log1p(1 / alpha)) + log(current / factorial);
  }

  T by_expansion(double y) const {
    const double order = y - 0.5;
    const T radius =
        (alpha + order) * sqrt(1 - 2 * order * alpha / (alpha + order) / (alpha + order));
    const T p2 = square(order / radius), step = -1 / radius;
    T series = 0.0;
    for (int k = kDebyeTerms - 1; k >= 0; --k) {
      T term = 0.0;
      for (int j = k; j >= 0; --j) term = term * p2 + kDebye[k][j];
      series = series * step + term;
    }
    const T excess = order * (order / (alpha + radius)), angle = asinh(order / alpha);
    return y * (log_rate - log(y) + angle) + (y - excess) +
           0.5 * (log(alpha / (radius * y)) - angle) + log(series) - stirling_error(y) -
           kLogRoot2Pi;
  }
};

}  // namespace distboost::families
