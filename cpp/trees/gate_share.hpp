// The gate of a saved tree. CMakeLists.txt must name each file that uses it.
#pragma once

#include "simd/pack.hpp"

namespace distboost::trees {

// Beyond this a gate is 0 or 1 to the last digit.
inline constexpr double kSaturated = 40;

// 1 / (1 + exp(x)) to about 1e-15, by Pade's approximant of exp(x / 32) and five squarings. Plain
// arithmetic, compiled without fused operations, gives a saved model the same bits on every build.
inline simd::Pack gate_share(simd::Pack x) {
  using simd::Pack;
  const Pack t = simd::clamp(x, -kSaturated, kSaturated) * (1. / 32), s = t * t;
  const Pack even = ((s * (1. / 308880) + 5. / 3432) * s + 3. / 26) * s + 1.0;
  const Pack odd = (((s * (1. / 17297280) + 1. / 11440) * s + 5. / 312) * s + 0.5) * t;
  Pack up = even + odd, down = even - odd;
  for (int i = 0; i < 5; ++i) up *= up, down *= down;
  return down / (down + up);
}

}  // namespace distboost::trees
