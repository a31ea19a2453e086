// Wide ridges leave a new row's predictors far less certain than those of a fitted one. That adds
// to the noise, so the scales, shapes and dependence are fitted once more, to rows that are left
// out.
#pragma once

#include "fit/joint/wide/ridges.hpp"

namespace distboost::joint {

struct Refit {
  dense::Vector change;       // Of the working set's dense coefficients.
  std::vector<Index> places;  // Those that were refitted.
  dense::Matrix covariance;   // Theirs.
  double risk = 0;            // Of the rows, when left out of the predictors with wide ridges.
};

// The rows' variances must be the posterior's. It moves the rows' predictors, and leaves the
// quadratic of no further use.
Refit refit_for_new_rows(const WideRidges& wide, Quadratic& quadratic, Rows& rows,
                         Products& products);

}  // namespace distboost::joint
