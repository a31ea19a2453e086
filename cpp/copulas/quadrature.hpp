// The mean density of a rectangle whose corners cancel, because it is tiny or far in a tail.
#pragma once

#include "copulas/copula.hpp"

namespace distboost::copulas {

inline constexpr Index kIntegratedRows = 32;

// As log_mean_density, for at most kIntegratedRows rows. It takes the mean over the narrower side
// of what that function gives for a point there, so an interval that cancels too is integrated too.
void integrate_rectangles(const Copula& copula, ConstView rectangles, View out);

}  // namespace distboost::copulas
