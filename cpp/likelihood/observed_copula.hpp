// Two observed margins joined by a copula, each row a point or an interval in either. A row's
// likelihood is the margins' own, times the copula's mean density over the row's rectangle.
// The predictors are the first margin's, the second's, then the copula's.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "copulas/copula.hpp"
#include "likelihood/observed.hpp"

namespace distboost {

// A rotation is a margin that is `reflected`: the copula then sees 1 - u in place of u.
std::shared_ptr<Likelihood> make_observed_copula(
    const copulas::Copula& copula, const std::array<std::shared_ptr<ObservedMargin>, 2>& margins,
    const std::array<bool, 2>& reflected, const std::vector<PredictorBounds>& copula_bounds);

}  // namespace distboost
