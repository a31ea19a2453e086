// The energy score of points that stand for a joint distribution.
#pragma once

#include <vector>

#include "base/view.hpp"

namespace distboost::copulas {

inline constexpr Index kEnergyPoints = 256;

// E|X - y| - E|X - X'| / 2 for each row of `y`, at equal weights. `points` has a matrix for each of
// two or more responses, with a column for each such row. The second mean is the sum over k of
// `shift_weights[k - 1]` times the mean distance between points that are k places apart on a
// circle, for k up to half their number.
void energy_scores(const std::vector<ConstView>& points, ConstView y, const double* shift_weights,
                   double* out);

// The same over all pairs of any number of points. Each row's column of `weights` adds up to one.
void weighted_energy_scores(const std::vector<ConstView>& points, ConstView weights, ConstView y,
                            double* out);

}  // namespace distboost::copulas
