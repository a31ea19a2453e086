// Sums over rows. In the weighted ones, a row of weight zero counts for nothing, even if its value
// is not finite.
#pragma once

#include "simd/pack.hpp"

namespace distboost {
inline namespace DISTBOOST_SET {

inline simd::Pack weighted(simd::Pack weight, simd::Pack value) {
  return select(weight > 0.0, weight * value, 0.0);
}

inline double weighted_sum(const double* weights, const double* values, Index rows) {
  simd::Pack total = 0.0;
  simd::for_each_pack(
      rows, [&](auto at) { total += weighted(at.valid(at.load(weights)), at.load(values)); });
  return sum(total);
}

// Of x - centre and u. It keeps four sums, as one would wait on its own additions.
inline double dot(const double* x, const double* u, Index rows, double centre = 0) {
  simd::Pack sums[4] = {0.0, 0.0, 0.0, 0.0};
  for (; rows >= 4 * simd::kLanes; rows -= 4 * simd::kLanes) {
    for (simd::Pack& total : sums) {
      total = fma(simd::load(x) - centre, simd::load(u), total);
      x += simd::kLanes, u += simd::kLanes;
    }
  }
  simd::for_each_pack(
      rows, [&](auto at) { sums[0] = fma(at.valid(at.load(x) - centre), at.load(u), sums[0]); });
  return sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

inline double largest_lane(simd::Pack x) {
  double lanes[simd::kLanes];
  store(lanes, x);
  return *std::max_element(lanes, lanes + simd::kLanes);
}

}  // namespace DISTBOOST_SET
}  // namespace distboost
