// What the uncertainty of the ridges adds to the covariance of the coefficients.
#pragma once

#include "fit/joint/quadratic.hpp"

namespace distboost::joint {

// For all terms but the smooths: Kass and Steffey's J C J', as its factor's transpose. J holds the
// mode's derivatives in the log ridges, and C inverts the expected information about those.
dense::Matrix smoothing_factor(const WorkingSet& set, const dense::Matrix& covariance);

// Puts the smooths' parts that are out on trial, so that the next Quadratic has them.
void recall_parts(Model& model, const Rows& rows);

// For the smooths: the transposed factor of what their mean square error gains when each part's
// ridge is integrated out. The derivatives above vanish for a curve that has shrunk to a line,
// though the data may well allow it some bend. It throws NotPositive.
dense::Matrix smooths_factor(Quadratic& quadratic);

}  // namespace distboost::joint
