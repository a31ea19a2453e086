// A risk in which the influence of gross outliers is bounded.
#pragma once

#include "likelihood/likelihood.hpp"
#include "simd/pack.hpp"

namespace distboost {

// Below `floor` a row's loss grows only as softness * log(1 + shortfall / softness).
struct RobustLoss {
  double floor;
  double softness;

  // Unless they are absent, it also writes this risk's weighted scores for the first parameters,
  // one for each column of `scores`, and the `curvature` of the last of them.
  double risk(const double* weights, Index rows, const RowDerivatives& in, View scores,
              View curvature) const {
    using simd::Pack;
    // An impossible row counts as this far below the floor, so that the others still decide.
    constexpr double kHuge = 1e300;
    Pack total = 0.0;
    simd::for_each_pack(rows, [=, *this, &total](auto at) {
      Pack value = at.load(in.log_likelihood), weight = at.load(weights), influence = weight;
      if (!all(value > floor)) {
        const Pack shortfall = max(min(kHuge, floor - value), 0.0);
        value = max(floor, value) - softness * log1p(shortfall / softness);
        influence = weight / (1.0 + shortfall / softness);
      }
      total += at.valid(weight * value);
      const auto write = [&](const double* from, double* to) {
        const Pack weighted = influence * at.load(from);
        at.store(to, select(abs(weighted) < kHuge, weighted, 0.0));
      };
      for (Index j = 0; j < scores.cols; ++j) write(in.score.col(j), scores.col(j));
      if (scores) write(in.curvature.col(scores.cols - 1), curvature.data);
    });
    return -sum(total);
  }
};

}  // namespace distboost
