// Weighted sums in which a row of weight zero counts for nothing, even if its value is not finite.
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

inline double largest_lane(simd::Pack x) {
  double lanes[simd::kLanes];
  store(lanes, x);
  return *std::max_element(lanes, lanes + simd::kLanes);
}

}  // namespace DISTBOOST_SET
}  // namespace distboost
