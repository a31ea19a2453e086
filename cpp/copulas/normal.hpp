// What the Gaussian copula needs of the normal distribution, for arrays of rows.
#pragma once

#include "copulas/formula.hpp"

namespace distboost::copulas {

// The normal scores of an end that has its probabilities, and their slopes in its logit.
void normal_scores(const End& end, PackArray& scores, PackArray& slopes);

// P(X <= x, Y > y) to within 1e-15, for x <= y and a correlation of zero or more. `s` is
// exp(-atanh(rho)), `product` is the probability under independence, and `densities` is the product
// of the margins' densities.
PackArray normal_corner(const PackArray& x, const PackArray& y, const PackArray& s,
                        const PackArray& rho, const PackArray& product, const PackArray& densities);

}  // namespace distboost::copulas
