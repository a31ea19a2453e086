// What the formulas of a copula are written in. A copula is a struct with:
//   kCoordinate  the transform z of u that it wants from a margin;
//   side(z)      from a Strip or a Logit, all that depends on one margin alone, as Columns.
//                The last column is the slope in z of the variable that `density` differentiates
//                by, and only slopes may use it;
//   theta(eta)   all that depends on its own predictor alone, as Columns;
//   density(first side, second side, theta).
// Results of `side` and `theta` are cached. Rotations and bounds are applied outside.
#pragma once

#include <array>

#include "copulas/strip.hpp"
#include "likelihood/margin.hpp"

namespace distboost::copulas {

template <std::size_t N>
using Columns = std::array<Strip, N>;

struct Density {
  Strip log_value;
  Strip first_slope;
  Strip second_slope;
  Strip score;  // In the predictor of theta.
  Strip curvature;
};

// A logit z, with its odds as `MarginRows` describes them.
struct Logit {
  Strip z;
  Strip odds;
  Strip log1p_odds;

  Logit reflected() const { return {-z, odds, log1p_odds}; }
};

struct Probability {
  Strip value;
  Strip complement;  // 1 - u
  Strip minus_log;   // -log u
};

inline Probability from_logit(const Logit& logit) {
  const auto& [z, odds, log1p_odds] = logit;
  const Strip larger = 1.0 / (1.0 + odds), smaller = odds * larger;
  const StripMask low = z < 0.0;
  return {select(low, smaller, larger), select(low, larger, smaller), max(-z, 0.0) + log1p_odds};
}

}  // namespace distboost::copulas
