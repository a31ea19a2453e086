// The Gaussian copula of any number of responses, of which at most two are intervals in a row.
// Its predictors are the atanh of partial correlations, so that any values give a correlation
// matrix: those of the first response with each later one, then those of the second given the
// first, and so on.
#pragma once

#include "base/view.hpp"

namespace distboost::copulas {

inline int correlation_count(int responses) { return responses * (responses - 1) / 2; }

// The place among those of the responses i > j.
inline int correlation_place(int responses, int i, int j) {
  return j * (2 * responses - j - 1) / 2 + i - j - 1;
}

// Row i of the correlations' Cholesky root gives each earlier response a share rho of the length
// that is left. `partial(j, length)` returns that rho and sqrt(1 - rho^2).
template <class T, class Partial>
void write_root_row(int i, Partial partial, T* row) {
  T length = 1.0;
  for (int j = 0; j < i; ++j) {
    const auto [rho, complement] = partial(j, length);
    row[j] = rho * length, length = length * complement;
  }
  row[i] = length;
}

// As `log_mean_density` in rectangle.hpp: `boxes` has the normal scores of each response's two ends
// and then the predictors, and `out` gets the log of the mean density and its slope in each.
// A row with more than two intervals gives NaN.
void log_mean_gaussian_density(int responses, ConstView boxes, View out);

}  // namespace distboost::copulas
