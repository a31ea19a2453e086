// The Poisson, and its mixture over an inverse Gaussian.
#pragma once

#include "families/recursion.hpp"

namespace distboost::families {

template <class T>
struct Poisson {
  static constexpr int kParameters = 1;
  static constexpr Support kSupport = Support::kCounts;
  T log_mu, mu;
  explicit Poisson(const T* p) : log_mu(p[0]), mu(exp(log_mu)) {}

  T log_zero() const { return -mu; }
  T log_density(const Response& y) const {
    return select(y.y == 0.0, -mu, y.constant - y.y * exp_excess(log_mu - y.log_y));
  }
  LogTails<T> log_tails(const Response& y) const {
    return panjer_tails(y.y, -mu, mu, T(0.0), [&](Mask mask) {
      const T t = only(mask, log_mu - log(y.y + 1.0));
      return both(gamma_tail(y.y + 1.0, t, log_density(y) + log_mu)).mirrored();
    });
  }
  void information(Pack* curvature) const { curvature[0] = value(mu); }
};

// Debye's polynomials (DLMF 10.41.9): u_k(p) is p^k times the polynomial in p^2 of row k.
inline constexpr int kDebyeTerms = 9;
struct Debye {
  double u[kDebyeTerms][kDebyeTerms];
};
inline constexpr Debye kDebye = [] {
  Debye table{{{1}}};
  auto& u = table.u;
  for (int k = 0; k + 1 < kDebyeTerms; ++k) {
    for (int j = 0; j <= k; ++j) {
      const double power = k + 2 * j;
      u[k + 1][j] += u[k][j] * (power / 2 + 1 / (8 * (power + 1)));
      u[k + 1][j + 1] -= u[k][j] * (power / 2 + 5 / (8 * (power + 3)));
    }
  }
  return table;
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

  T log_density(const Response& y) const {
    T rise = by_recurrence(select(y.y < 32.0, y.y, 1.0));
    replace(rise, y.y >= 32.0, [&] { return by_expansion(y); });
    return at_zero + select(y.y == 0.0, 0.0, rise);
  }
  LogTails<T> log_tails(const Response& y) const {
    const T rate = exp(log_rate), by_last = rate / alpha, by_before = rate * rate;
    return recursive_tails(y.y, kLongRecursion, at_zero,
                           [&](double k, const T& mass, const T& before) {
                             if (k == 0) return rate;
                             return mass * (by_last * ((2 * k - 1) / (k + 1))) +
                                    before * (by_before * (1 / (k * (k + 1))));
                           });
  }

  // The information in mu has no closed form. This joins the Poisson's to the inverse Gaussian's.
  void information(Pack* curvature) const {
    const Pack excess = square(value(mu)) / (value(alpha) * exp(value(log_rate)));  // sigma mu
    curvature[0] =
        value(mu) / (1.0 + excess) - 0.5 * expm1(value(at_zero)) * square(excess / (1.0 + excess));
  }

  T by_recurrence(Pack y) const {
    // The Bessel ratios are scaled by powers of `shrink`, so that none overflows.
    const T inverse = 1.0 / (1.0 + alpha), shrink = alpha * inverse, shrink2 = shrink * shrink;
    T previous = 1.0, current = shrink;
    Pack factorial = 1.0;
    for (double k = 1; any(y > k); ++k) {
      const T next = shrink2 * previous + (2 * k - 1) * inverse * current;
      previous = std::exchange(current, select(y > k, next, current));
      factorial *= select(y > k, k + 1, 1.0);
    }
    return y * (log_rate + log1p(1.0 / alpha)) + log(current / factorial);
  }

  T by_expansion(const Response& y) const {
    const Pack order = y.y - 0.5;
    const T over_sum = 1.0 / (alpha + order);
    const T radius = (alpha + order) * sqrt(1.0 - 2.0 * (order * over_sum) * (alpha * over_sum));
    const T step = -1.0 / radius, p2 = square(order * step);
    T series = 0.0;
    for (int k = kDebyeTerms - 1; k >= 0; --k) series = series * step + polynomial(p2, kDebye.u[k]);
    const T excess = order * (order / (alpha + radius)), angle = asinh(order / alpha);
    return y.y * (log_rate - y.log_y + angle) + (y.y - excess) +
           0.5 * (log(alpha / radius) - angle) + log(series) + y.constant;
  }
};

}  // namespace distboost::families
