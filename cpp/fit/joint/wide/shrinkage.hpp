// How far wide ridges shrink, from the eigenvalues of their designs. It is exact if all rows have
// one information. Otherwise the information is taken to be unrelated to the columns, and other
// effects to add independent noise: the adaptive TAP approximation of Opper and Winther.
#pragma once

#include "fit/joint/rows.hpp"
#include "fit/joint/wide/term.hpp"

namespace distboost::joint {

dense::Vector information_of(const Rows& rows, int k, int l);

// For the effects that are in, at the rows' present information. Returns the covariance of the
// predictors in a row that is left out, over the spreads that `wide_variances` implies for them.
dense::Matrix set_shrinkage(const std::vector<WideEffect*>& effects, const Rows& rows,
                            const Copies& copies, const std::vector<Noise>& noise);

// The posterior variance in each row of the sum of predictor k's effects. Beside those of dependent
// responses it is the one that gives the row its leverage; see `variance_inflation`.
dense::Vector wide_variances(const std::vector<WideEffect*>& effects, int k, const Rows& rows,
                             const Copies& copies, Noise noise);

// Of the information in a column, the share that the directions outside the basis leave.
// They leave less of a column that is `within` the design.
double share_left_by_rest(const WideEffect& effect, double rows, bool within);

}  // namespace distboost::joint
