#pragma once

#include <limits>

namespace distboost::math {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
inline constexpr double kPi = 3.141592653589793;
inline constexpr double kEuler = 0.5772156649015329;
inline constexpr double kLog2 = 0.6931471805599453;
inline constexpr double kLogRoot2Pi = 0.9189385332046728;

}  // namespace distboost::math
