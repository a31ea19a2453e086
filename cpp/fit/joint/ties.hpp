// Dependent responses whose locations have the same term under one ridge, such as a random effect.
// Independent priors would see mostly the difference of their effects, where the noise is least,
// and leave what they share to be taken for dependence. So the effects get a covariance matrix.
#pragma once

#include "fit/joint/quadratic.hpp"

namespace distboost::joint {

// Ties the effects that are in to their like. It must come before a step's Quadratic.
void tie_effects(Model& model);

// Moves each covariance matrix to that of most evidence by Fisher scoring, and returns the gain.
double tune_ties(Model& model, Quadratic& quadratic, const dense::Vector& score, double least_gain,
                 Progress& progress);

}  // namespace distboost::joint
