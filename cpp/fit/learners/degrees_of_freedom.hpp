// The penalty that gives a learner its degrees of freedom, tr(2S - S'S) for the smoother S.
#pragma once

#include <cmath>

#include "fit/learners/specs.hpp"

namespace distboost {

// `df_at(lambda)` falls as lambda grows, from `rank` at zero. Around `scale`, lambda shrinks a
// typical direction by half.
template <class Function>
double choose_lambda(const Smoothness& smoothness, double rank, double scale, Function df_at) {
  if (smoothness.lambda) return *smoothness.lambda;
  if (!smoothness.df || *smoothness.df >= rank) return 0;
  double low = scale * 1e-14, high = scale * 1e14;
  for (int halving = 0; halving < 50; ++halving) {
    const double middle = low * std::sqrt(high / low);
    (df_at(middle) > *smoothness.df ? low : high) = middle;
  }
  return high;
}

}  // namespace distboost
