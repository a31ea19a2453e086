// Kernels for counts and binary responses, as vectorised.hpp describes them.
#pragma once

#include "families/vectorised.hpp"

namespace distboost::simd {

namespace detail {

// Most counts are small, and a fit prepares its rows several times.
template <double (*function)(double)>
double tabulated(double count) {
  static const auto table = [] {
    std::array<double, 128> values;
    for (std::size_t k = 0; k < values.size(); ++k) values[k] = function(k);
    return values;
  }();
  return 0 <= count && count < table.size() && count == int(count) ? table[int(count)]
                                                                   : function(count);
}

inline double count_and_log_factorial(double y) { return y + math::log_gamma(y + 1); }
inline double poisson_peak(double y) {
  return y > 0 ? -0.5 * std::log(y) - math::kLogRoot2Pi - math::stirling_error(y) : 0;
}

// The logit of P(Y <= y) for a negative binomial, or with sigma = 0 a Poisson, and its slopes in
// log mu and log sigma. NaN where the sum would be long, or its complement would lose digits.
[[gnu::always_inline]] inline KernelPlace<2> summed_counts(Pack y, Pack mu, Pack sigma) {
  constexpr double kMostTerms = 400, kLeastTail = 1e-5;
  const Pack spread = sigma * mu, inverse = 1.0 / (1.0 + spread), rate = mu * inverse;
  const Mask is_poisson = spread < 1e-100;
  const Pack log_zero = -mu * select(is_poisson, 1.0, log1p(spread) / max(spread, 1e-100));
  const Mask is_short = (y < kMostTerms) & (log_zero > -600.0);
  const Pack last = select(is_short, y, 0.0), turn = rate * sigma * inverse;
  Pack mass = exp(max(log_zero, -600.0)), mass_slope = -mass * (log_zero + rate);
  Pack total = mass, total_slope = mass_slope, at_y = mass;
  for (double k = 0; any(last > k); ++k) {
    const Mask counts = last > k;
    const Pack share = select(counts, 1 / (k + 1), 0.0), ratio = fma(sigma, k, 1.0) * rate * share;
    mass_slope = fma(mass_slope, ratio, mass * (turn * (k - mu) * share));
    mass *= ratio;
    total += mass, total_slope += mass_slope, at_y = select(counts, mass, at_y);
  }
  const Mask holds = is_short & (total < 1 - kLeastTail);
  const Pack rest = select(holds, 1.0 - total, 1.0), by_total = 1.0 / (total * rest);
  return {select(holds, log(total / rest), math::kNaN),
          {-at_y * rate * fma(sigma, y, 1.0) * by_total, total_slope * by_total}};
}

}  // namespace detail

struct BernoulliKernel {
  static constexpr int kParameters = 1, kPrepared = 2;
  static constexpr bool kLocates = false;

  static void prepare(double y, double* prepared) { prepared[0] = y; }
  static bool applies(ConstView prepared) {
    return std::count(prepared.col(1), prepared.col(1) + prepared.rows, 1.0) == prepared.rows;
  }

  [[gnu::always_inline]] static KernelRows<1> evaluate(const Pack* prepared, const Pack* p) {
    const Pack sign = fma(prepared[0], 2.0, -1.0), logit = sign * p[0], odds = exp(-abs(logit));
    const Pack larger = 1.0 / (1.0 + odds), smaller = odds * larger;
    return {min(logit, 0.0) - log1p(odds),
            {sign * select(logit < 0.0, larger, smaller)},
            {larger * smaller}};
  }
};

struct PoissonKernel {
  static constexpr int kParameters = 1, kPrepared = 3;
  static constexpr bool kLocates = false;

  // The log mass at mu = y, from which it falls by the deviance.
  static void prepare(double y, double* prepared) {
    prepared[0] = y, prepared[1] = y > 0 ? std::log(y) : 0;
    prepared[2] = detail::tabulated<detail::poisson_peak>(y);
  }

  [[gnu::always_inline]] static KernelRows<1> evaluate(const Pack* prepared, const Pack* p) {
    const Pack y = prepared[0], mu = exp(p[0]), t = p[0] - prepared[1], rise = expm1(t);
    return {select(y > 0.0, prepared[2] - y * (rise - t), -mu), {y - mu}, {mu}};
  }

  [[gnu::always_inline]] static KernelPlace<2> place(const Pack* prepared, const Pack* p) {
    return detail::summed_counts(prepared[0], exp(p[0]), 0.0);
  }
};

struct NegativeBinomialKernel {
  static constexpr int kParameters = 2, kPrepared = 2;
  static constexpr bool kLocates = false;

  static void prepare(double y, double* prepared) {
    prepared[0] = y;
    prepared[1] = detail::tabulated<detail::count_and_log_factorial>(y);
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

  [[gnu::always_inline]] static KernelPlace<2> place(const Pack* prepared, const Pack* p) {
    return detail::summed_counts(prepared[0], exp(p[0]), exp(p[1]));
  }
};

}  // namespace distboost::simd
