#include "families/skew_normal.hpp"

#include "math/panels.hpp"

namespace distboost::families {
namespace {

// P(|Z| < h) for a standard normal Z.
Pack normal_within(Pack h) {
  return each_lane([=](Index i) { return std::erf(h[i] / std::sqrt(2.0)); });
}

// log(Phi(-h) - 2 T(h, a)) for h, a >= 0, where T is Owen's function. It is the integral of
// exp(-h^2 (1 + x^2) / 2) / (pi (1 + x^2)) from a to infinity.
Pack log_owen_complement(Pack h, Pack a, Pack within) {
  const Pack g = h * a;
  const Mask is_far = g > 2.5, is_steep = a > 1.0;
  Pack result = 0.0;
  replace(result, ~is_far, [&] {
    // 2 T(x, b) over phi(x), for b <= 1.
    const Pack x = max(h, g), b = min(a, 1.0 / a);
    const Pack owen = std::sqrt(2 / kPi) * gauss_legendre<Pack>(0.0, b, [&](Pack t) {
                        return exp(-0.5 * square(x * t)) / (1.0 + t * t);
                      });
    const Pack ratio = mills(x);
    return normal_log_density(x) + log(select(is_steep, owen - ratio * within, ratio - owen));
  });
  replace(result, is_far, [&] {
    // In u = h (x - a), over the ranges in which the exponent falls by 6, 18 and 40.
    const Pack inverse = 1.0 / g, floor = 1.0 / (a * a);
    Pack sum = 0.0, start = 0.0;
    for (const double fall : {6.0, 18.0, 40.0}) {
      const Pack end = 2 * fall * inverse / (1.0 + sqrt(1.0 + 2 * fall * inverse * inverse));
      sum += gauss_legendre(start, end - start, [&](Pack u) {
        return exp(-u * (g + 0.5 * u)) / (floor + square(1.0 + u * inverse));
      });
      start = end;
    }
    return log(sum / kPi) - log(g) - log(a) - 0.5 * (h * h + g * g);
  });
  return result;
}

}  // namespace

// Those at -h, mirrored if z is positive.
LogTails<Pack> skew_normal_tails(Pack z, Pack nu) {
  const Pack h = abs(z), a = select(z > 0.0, -nu, nu), within = normal_within(h);
  const Pack beyond = log_owen_complement(h, abs(a), within), outer = kLog2 + normal_tails(h).upper;
  LogTails<Pack> tails = from_lower(beyond);
  replace(tails, a < 0.0, [&] {
    return from_smaller(outer + log_complement(beyond - outer), log(within + exp(beyond)));
  });
  return select(h > 1e150, LogTails<Pack>{-kInfinity, 0.0}, tails).mirrored(z > 0.0);
}

}  // namespace distboost::families
