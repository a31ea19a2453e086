// Dependent responses whose locations have the same wide ridge. Independent priors would leave what
// their effects share to be taken for dependence, or else need a fit without noise. So the effects
// are taken to be correlated as the noise is: the conjugate prior of multivariate regression. Each
// keeps the ratio of signal to noise that its margin gave it alone.
#pragma once

#include "fit/joint/rows.hpp"
#include "fit/joint/wide/term.hpp"

namespace distboost::joint {

// The places among `effects` of those that this one is tied to, or would be. It may be one of them.
dense::Places partners(const WideEffect& effect, const std::vector<WideEffect*>& effects,
                       const Rows& rows);

// Sets the ties of all that are in, and the ridges of those that have any.
void tie(const std::vector<WideEffect*>& effects, const Rows& rows, const Copies& copies);

// Of `some` of the effects that are in.
dense::Matrix prior_precision(const std::vector<WideEffect*>& some,
                              const std::vector<WideEffect*>& effects);

// A tied effect's variances are those given its partners. Times this matrix, by predictor, the
// products of their roots become covariances.
dense::Matrix variance_inflation(const std::vector<WideEffect*>& effects, const Rows& rows);

}  // namespace distboost::joint
