// The energy score of equally weighted points that stand for a joint distribution.
#pragma once

#include <vector>

#include "base/view.hpp"

namespace distboost::copulas {

inline constexpr Index kEnergyPoints = 256;

// E|X - y| - E|X - X'| / 2 for each row of `y`. `points` has a matrix for each of two or more
// responses, with a column for each such row. The second mean is the sum over k of
// `shift_weights[k - 1]` times the mean distance between points that are k places apart on a
// circle, for k up to half their number.
void energy_scores(const std::vector<ConstView>& points, ConstView y, const double* shift_weights,
                   double* out);

}  // namespace distboost::copulas
