// How the fit does on each row if that is left out, by one Newton step from the fit.
#pragma once

#include "fit/joint/products.hpp"

namespace distboost::joint {

struct LeftOut {
  double risk;
  PerParameter shifts;  // Newton's step for each constant, on those rows.
};

// The rows' variances become those of the posterior `covariance`.
LeftOut leave_one_out(Rows& rows, const Products& products, const RowCovariance& covariance);
// Its pass over the rows that are here: each predictor's score, and then the risk.
std::vector<double> left_out_sums(Rows& rows, const Products& products,
                                  const RowCovariance& covariance);

}  // namespace distboost::joint
