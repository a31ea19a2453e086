// A risk in which the influence of gross outliers is bounded.
#pragma once

#include "simd/pack.hpp"

namespace distboost {

// An impossible row counts as this far below the floor, so that the others still decide.
inline constexpr double kFarthestShortfall = 1e300;

// Below a log-likelihood of `floor`, a row's loss grows only as log(1 + shortfall). A far outlier
// then pulls on a Normal's scale only as a row at 1.7 standard deviations does.
// `visit(at, influence)` gets the weights of each pack of rows in the scores of this risk.
template <class Visit>
double robust_risk(const double* log_likelihood, const double* weights, Index rows, double floor,
                   Visit visit) {
  using simd::Pack;
  Pack total = 0.0;
  simd::for_each_pack(rows, [=, &total](auto at) {
    Pack value = at.load(log_likelihood), weight = at.load(weights), influence = weight;
    if (!all(value > floor)) {
      const Pack shortfall = max(min(kFarthestShortfall, floor - value), 0.0);
      value = max(floor, value) - log1p(shortfall);
      influence = weight / (1.0 + shortfall);
    }
    total += at.valid(weight * value);
    visit(at, influence);
  });
  return -sum(total);
}

}  // namespace distboost
