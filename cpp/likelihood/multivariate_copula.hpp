// Any number of observed margins under the Gaussian copula. The predictors are each margin's in
// turn, and then the partial correlations of copulas/multivariate_gaussian.hpp.
#pragma once

#include <memory>
#include <vector>

#include "likelihood/observed.hpp"

namespace distboost {

std::shared_ptr<Likelihood> make_multivariate_copula(
    const std::vector<std::shared_ptr<ObservedMargin>>& margins,
    const std::vector<PredictorBounds>& copula_bounds);

}  // namespace distboost
