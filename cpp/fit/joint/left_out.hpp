// How the fit does on each row if that is left out, by one Newton step from the fit.
#pragma once

#include <functional>

#include "fit/joint/rows.hpp"

namespace distboost::joint {

struct LeftOut {
  double risk;
  PerParameter shifts;  // Newton's step for each constant, on those rows.
};

// `covariances(first, out)` writes the packed posterior covariance of the predictors for the rows
// from `first` on. Its diagonal stays as the rows' variances.
LeftOut leave_one_out(Rows& rows, const std::function<void(Index, View)>& covariances);

}  // namespace distboost::joint
