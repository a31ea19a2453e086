// Two power series without a function call in their terms: one in rho, and one in
// s^2 = (1 - rho) / (1 + rho). One of the two is at most sqrt(2) - 1.
#include "copulas/normal_corner.hpp"

#include <array>

#include "math/pack_special.hpp"

namespace distboost::copulas {
namespace {

using simd::Pack, simd::PackArray;

constexpr double kEvenRatio = 0.41421356237309503;
// Terms are at most a two-hundredth of the ratio's power.
constexpr double kLogLeastPower = -32;
constexpr int kMostTerms = 37;

constexpr auto kInverses = [] {
  std::array<double, 2 * kMostTerms + 2> inverses{};
  for (std::size_t n = 1; n < inverses.size(); ++n) inverses[n] = 1.0 / n;
  return inverses;
}();

// For the largest of the ratios that are small enough; zero if none is.
int terms_for(const PackArray& ratios, double limit) {
  Pack most = -1.0;
  for (const Pack ratio : ratios.packs) most = max(most, select(ratio <= limit, ratio, -1.0));
  double lanes[simd::kLanes];
  store(lanes, most);
  const double ratio = *std::max_element(lanes, lanes + simd::kLanes);
  return ratio < 0 ? 0 : 1 + static_cast<int>(kLogLeastPower / std::log(ratio));
}

// Pearson's tetrachoric series: the sum of He_n(x) He_n(y) rho^(n + 1) / (n + 1)!.
Pack tetrachoric(Pack x, Pack y, Pack rho, int terms) {
  x = clamp(x, -10.0, 10.0);
  const Pack lean = rho * clamp(y, -10.0, 10.0), squared = rho * rho;
  // p is He_n(x) / n!, and q is He_n(y) rho^n.
  Pack p = 1.0, q = 1.0, last_p = 0.0, last_q = 0.0, sum = 0.0, n_squared = 0.0;
  for (int n = 1; n <= terms; ++n, n_squared += squared) {
    const Pack scaled = p * kInverses[n];
    sum = fma(scaled, q, sum);
    const Pack next_q = lean * q - n_squared * last_q;
    const Pack next_p = x * scaled - last_p * kInverses[n];
    last_p = p, p = next_p, last_q = q, q = next_q;
  }
  return rho * sum;
}

// By Plackett's identity the probability is the integral over (0, s) of
// exp(-a (1 + t^2) - b (1 + 1 / t^2)) / (pi (1 + t^2)). All but exp(-b / t^2) is expanded in t^2,
// and the moments of that factor follow from each other by parts.
Pack from_comonotone(Pack x, Pack y, Pack s, int terms) {
  const Pack half_gap = 0.5 * (y - x), reach = half_gap / s, a = 0.125 * square(x + y);
  const Pack height = exp(max(-a - 0.5 * (square(half_gap) + square(reach)), -230.0));
  const Pack twice_b = min(square(half_gap), 80.0), capped_a = min(a, 80.0), ratio = -s * s;
  Pack moment = s - half_gap * mills_ratio(abs(reach)), sum = moment;
  Pack power = s, term = 1.0, coefficient = 1.0;
  for (int n = 1; n < terms; ++n) {
    power *= ratio;
    moment = fma(twice_b, moment, power) * kInverses[2 * n + 1];
    term *= capped_a * kInverses[n];
    coefficient += term;
    sum = fma(coefficient, moment, sum);
  }
  return height * sum * (1 / math::kPi);
}

}  // namespace

PackArray normal_corner(const PackArray& x, const PackArray& y, const PackArray& s,
                        const PackArray& rho, const PackArray& product,
                        const PackArray& densities) {
  const int weak_terms = terms_for(rho, kEvenRatio);
  const int strong_terms = terms_for(s * s, kEvenRatio + 1e-9);
  PackArray out = 0.0;
  for (Index i = 0; i < simd::kArrayPacks; ++i) {
    const simd::Mask weak = rho.packs[i] <= kEvenRatio;
    if (!all(weak))
      out.packs[i] = from_comonotone(x.packs[i], y.packs[i], s.packs[i], strong_terms);
    if (!any(weak)) continue;
    const Pack series = tetrachoric(x.packs[i], y.packs[i], rho.packs[i], weak_terms);
    out.packs[i] = select(weak, product.packs[i] - densities.packs[i] * series, out.packs[i]);
  }
  return out;
}

}  // namespace distboost::copulas
