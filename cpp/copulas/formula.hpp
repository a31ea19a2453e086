// What the formulas of a copula are written in. A copula is a struct with:
//   kCoordinate  the transform z of u that it wants from a margin;
//   side(z)      from a PackArray or a Logit, all that depends on one margin alone, as Columns.
//                The last column is the slope in z of the variable that `density` differentiates
//                by, and only slopes may use it;
//   theta(eta)   all that depends on its own predictor alone, as Columns;
//   density(first side, second side, theta).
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

// For theta = 1 + exp(eta): its excess over one, and its inverse.
struct ThetaAboveOne {
  static Columns<2> theta(const PackArray& eta) {
    const PackArray excess = exp(eta);
    return {excess, 1.0 / (1.0 + excess)};
  }
};

}  // namespace distboost::copulas
