// What the formulas of a copula are written in. A copula is a struct with:
//   kCoordinate  the transform z of u that it wants from a margin;
//   side(z)      from a PackArray or a Logit, all that depends on one margin alone, as Columns.
//                The last column is the slope in z of the variable that `density` differentiates
//                by, and only slopes may use it;
//   theta(eta)   all that depends on its own predictor alone, as Columns;
//   density(first side, second side, theta);
//   conditional(first End, second End, Theta)
//                the logit of P(V <= v | U = u), exact in both tails, with slopes in the logits;
//   corner(low End, high End, Theta)
//                P(U <= u, V > v) for u <= v, which is min(u, v) - C(u, v), with slopes in u and v;
//   kSigned      true if the predictor's sign mirrors one margin. `corner` then ignores that sign,
//                and mirroring may only negate the first column of a side, of those that it reads;
//   kCornerScale zero if `corner` keeps its relative digits, or else the number beside which it
//   does.
// A copula is exchangeable.
// Results of `side` and `theta` are cached. Rotations and bounds are applied outside.
#pragma once

#include <array>

#include "math/coordinate.hpp"
#include "simd/pack_array.hpp"

namespace distboost::copulas {

using simd::kArrayRows, simd::MaskArray, simd::PackArray;

template <std::size_t N>
using Columns = std::array<PackArray, N>;

struct Density {
  PackArray log_value;
  PackArray first_slope;
  PackArray second_slope;
  PackArray score;  // In the predictor of theta.
  PackArray curvature;
};

// A logit z, with its odds as math/coordinate.hpp describes them.
struct Logit {
  PackArray z;
  PackArray odds;
  PackArray log1p_odds;

  Logit reflected() const { return {-z, odds, log1p_odds}; }
};

struct Probability {
  PackArray value;
  PackArray complement;  // 1 - u
  PackArray minus_log;   // -log u
};

inline Probability from_logit(const Logit& logit) {
  const auto& [z, odds, log1p_odds] = logit;
  const PackArray larger = 1.0 / (1.0 + odds), smaller = odds * larger;
  const MaskArray low = z < 0.0;
  return {select(low, smaller, larger), select(low, larger, smaller), max(-z, 0.0) + log1p_odds};
}

// The most columns that a copula makes of one side, or of theta.
inline constexpr int kMaxColumns = 4;
using Theta = Columns<kMaxColumns>;

// A point of one margin, or one end of an interval.
struct End {
  PackArray logit;
  PackArray value;
  PackArray complement;
  Columns<kMaxColumns> side;  // Its last column is a slope in the logit.
};

// Gives an end its probabilities, and returns the odds of its logit.
inline PackArray set_probabilities(End& end) {
  const PackArray odds = exp(-min(abs(end.logit), kFarLogit));
  const Probability u = from_logit({end.logit, odds, 0.0});
  end.value = u.value, end.complement = u.complement;
  return odds;
}

// A function of two ends, and its slopes in them and in the copula's predictors.
struct Differentiated {
  PackArray value;
  PackArray first;
  PackArray second;
  PackArray theta;
  PackArray shape = 0.0;
};

// A number below exp(-kTinyLog) is carried as that, with the shortfall of its log. What is then
// made of it is linear in it, so the shortfall can be taken off at the end.
inline constexpr double kTinyLog = 230, kTiny = 1.2949981925089835e-100;

inline PackArray tiny_exp(const PackArray& x) { return exp(max(x, -kTinyLog)); }
inline PackArray shortfall_of(const PackArray& log_x) { return max(-kTinyLog - log_x, 0.0); }

// The logit of a probability from minus its log.
inline Differentiated logit_of_minus_log(const Differentiated& m, const PackArray& shortfall) {
  const PackArray complement = -expm1(-min(m.value, kTinyLog)), slope = -1.0 / complement;
  return {shortfall - m.value - log(complement), slope * m.first, slope * m.second,
          slope * m.theta};
}

struct OneSided {
  static constexpr Coordinate kCoordinate = Coordinate::kLogit;
  static constexpr bool kSigned = false;
  static constexpr double kCornerScale = 0;
};

// For theta = 1 + exp(eta): its excess over one, and its inverse.
struct ThetaAboveOne : OneSided {
  static Columns<2> theta(const PackArray& eta) {
    const PackArray excess = exp(eta);
    return {excess, 1.0 / (1.0 + excess)};
  }
};

}  // namespace distboost::copulas
