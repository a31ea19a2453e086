// B-splines by de Boor's recurrence.
#pragma once

#include <cstdint>

#include "base/view.hpp"

namespace distboost {

inline constexpr int kMostDegree = 15;

// For each x: the first of the `degree + 1` splines that are not zero there, and their values
// unless those are null. The knots must rise. The first and last `degree` are outside, and the
// outer spans go on beyond them.
void evaluate_splines(const double* knots, Index count, int degree, const double* x, Index rows,
                      std::int32_t* starts, double* values);

}  // namespace distboost
