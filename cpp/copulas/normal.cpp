// A corner is one of two power series without a function call in their terms: in rho, or in
// s^2 = (1 - rho) / (1 + rho). One of the two is at most sqrt(2) - 1.
#include "copulas/normal.hpp"

#include "math/normal.hpp"

namespace distboost::copulas {
namespace {

using simd::for_each_of_array, simd::Pack;

constexpr double kEvenRatio = 0.41421356237309503;
// Terms are at most a two-hundredth of the ratio's power.
constexpr double kLogLeastPower = -30;
constexpr int kMostTerms = 37;

// Packs that go through a series side by side, as each term waits on the last.
constexpr Index kTogether = std::min<Index>(2, simd::kArrayPacks);

struct Factors {
  double inverse[kMostTerms + 1] = {}, inverse_odd[kMostTerms + 1] = {};

  constexpr Factors() {
    for (int n = 1; n <= kMostTerms; ++n) inverse[n] = 1.0 / n, inverse_odd[n] = 1.0 / (2 * n + 1);
  }
};
constexpr Factors kFactors;

// For the largest of the ratios; zero if all are negative.
int terms_for(const PackArray& ratios) {
  Pack most = -1.0;
  for (const Pack ratio : ratios.packs) most = max(most, ratio);
  double lanes[simd::kLanes];
  store(lanes, most);
  const double ratio = *std::max_element(lanes, lanes + simd::kLanes);
  return ratio < 0 ? 0 : 1 + static_cast<int>(kLogLeastPower / std::log(ratio));
}

// Pearson's tetrachoric series: the sum of He_n(x) He_n(y) rho^(n + 1) / (n + 1)!.
class Tetrachoric {
 public:
  Tetrachoric(Pack x, Pack y, Pack rho)
      : x_(clamp(x, -10.0, 10.0)),
        lean_(rho * clamp(y, -10.0, 10.0)),
        rho_(rho),
        squared_(rho * rho) {}

  void add_term(int n) {
    const Pack scaled = p_ * kFactors.inverse[n];
    sum_ = fma(scaled, q_, sum_);
    const Pack p = x_ * scaled - last_p_ * kFactors.inverse[n], q = lean_ * q_ - weight_ * last_q_;
    last_p_ = p_, p_ = p, last_q_ = q_, q_ = q, weight_ += squared_;
  }
  Pack total() const { return rho_ * sum_; }

 private:
  Pack x_, lean_, rho_, squared_;
  // p is He_n(x) / n!, and q is He_n(y) rho^n.
  Pack p_ = 1.0, q_ = 1.0, last_p_ = 0.0, last_q_ = 0.0, sum_ = 0.0, weight_ = 0.0;
};

// By Plackett's identity the probability is the integral over (0, s) of
// exp(-a (1 + t^2) - b (1 + 1 / t^2)) / (pi (1 + t^2)). All but exp(-b / t^2) is expanded in t^2,
// and the moments of that factor follow from each other by parts.
class FromComonotone {
 public:
  FromComonotone(Pack x, Pack y, Pack s) : ratio_(-s * s), power_(s) {
    const Pack half_gap = 0.5 * (y - x), reach = half_gap / s, a = 0.125 * square(x + y);
    height_ = exp(max(-a - 0.5 * (square(half_gap) + square(reach)), -kTinyLog));
    twice_b_ = min(square(half_gap), 80.0), a_ = min(a, 80.0);
    sum_ = moment_ = s - half_gap * math::mills_ratio(abs(reach));
  }

  void add_term(int n) {
    power_ *= ratio_;
    moment_ = fma(twice_b_, moment_, power_) * kFactors.inverse_odd[n];
    term_ *= a_ * kFactors.inverse[n];
    coefficient_ += term_;
    sum_ = fma(coefficient_, moment_, sum_);
  }
  Pack total() const { return height_ * sum_ * (1 / math::kPi); }

 private:
  Pack ratio_, power_, height_, twice_b_, a_, sum_, moment_, term_ = 1.0, coefficient_ = 1.0;
};

template <class Series>
[[gnu::flatten]] PackArray summed(const PackArray& x, const PackArray& y, const PackArray& ratio,
                                  int terms) {
  PackArray out;
  for (Index i = 0, j = kTogether - 1; j < simd::kArrayPacks; i += kTogether, j += kTogether) {
    Series first(x.packs[i], y.packs[i], ratio.packs[i]);
    Series second(x.packs[j], y.packs[j], ratio.packs[j]);
    for (int n = 1; n <= terms; ++n) first.add_term(n), second.add_term(n);
    out.packs[i] = first.total(), out.packs[j] = second.total();
  }
  return out;
}

}  // namespace

void normal_scores(const End& end, PackArray& scores, PackArray& slopes) {
  for (Index i = 0; i < simd::kArrayPacks; ++i) {
    const Sloped own = math::normal_score_of_logit(end.logit.packs[i]);
    scores.packs[i] = own.value, slopes.packs[i] = own.slope;
  }
}

PackArray normal_corner(const PackArray& x, const PackArray& y, const PackArray& s,
                        const PackArray& rho, const PackArray& product,
                        const PackArray& densities) {
  const MaskArray is_weak = rho < kEvenRatio;
  const int weak_terms = terms_for(select(is_weak, rho, -1.0));
  const int strong_terms = terms_for(select(is_weak, -1.0, s * s));
  const PackArray strong = strong_terms ? summed<FromComonotone>(x, y, s, strong_terms - 1) : 0.0;
  if (weak_terms == 0) return strong;
  return select(is_weak, product - densities * summed<Tetrachoric>(x, y, rho, weak_terms), strong);
}

}  // namespace distboost::copulas
