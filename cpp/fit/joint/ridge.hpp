// The marginal likelihood as a function of one ridge, with all other ridges held, and its maximum.
#pragma once

#include <functional>

#include "math/dense.hpp"

namespace distboost::joint {

// For coefficients with the score b and the information A, both after all other terms, and the
// ridge r: `fit` is b'(A + r)^-1 b and `complexity` is log det(I + A / r).
struct Marginal {
  double fit = 0;
  double complexity = 0;

  // The gain in log marginal likelihood, where scores vary `dispersion` times as much as A says.
  double evidence(double dispersion) const { return (fit / dispersion - complexity) / 2; }
};

// Takes the log of the ridge.
using Profile = std::function<Marginal(double)>;

Marginal marginal_at(const dense::Tridiagonal& form, double ridge);

// Of its first coefficient.
inline double chi2_of(const dense::Tridiagonal& form, double dispersion) {
  return form.vector[0] * form.vector[0] / form.diagonal[0] / dispersion;
}

struct Optimum {
  double log_ridge;
  double evidence;
};

// The logs of the ridges that are worth trying, around that of the coefficients' `information`.
struct RidgeRange {
  explicit RidgeRange(double information);
  double lower;
  double upper;
};

// The nearest maximum, by Newton's method on differences.
Optimum climb(const Profile& profile, double dispersion, double log_ridge, const RidgeRange& range);

// The highest maximum. Without `refine`, only to the spacing of a grid.
Optimum best_ridge(const dense::Tridiagonal& form, double dispersion, const RidgeRange& range,
                   bool refine = true);

// The log of the ridge that leaves `edf` effective degrees of freedom.
double ridge_for_edf(const Profile& profile, double edf, double log_ridge, const RidgeRange& range);

}  // namespace distboost::joint
