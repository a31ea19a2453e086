// A copula's mean density over a rectangle: the probability over the product of the two sides.
// A side runs between two logits. Either may be infinite, and if they are equal the side is a
// point. So one function is the copula's factor in the likelihood of any two observations.
#pragma once

#include "copulas/copula.hpp"

namespace distboost::copulas {

// The columns of a rectangle are the lower and upper logit of the first side, those of the second,
// and the copula's predictors.
inline constexpr int kRectangleEnds = 4;
inline constexpr int kMaxRectangleColumns = kRectangleEnds + kMaxPredictors;

// For any number of rows. `out` gets the log of the mean density, then its slope in each column of
// `rectangles`. An open end has no slope, and a point's is that of its two ends together.
// A side that is the whole line, or is empty at an infinite logit, gives zero.
void log_mean_density(const Copula& copula, ConstView rectangles, View out);

// The same in steps, for a caller that keeps what has not moved. A table of a side has its two
// logits, then what `transform_side` adds. `theta` is what `Copula::theta` makes of `predictors`.
inline constexpr int kMaxSideColumns = 2 + 2 * (2 + kMaxColumns);
inline int side_table_columns(const Copula& copula) { return 2 + 2 * (2 + copula.side_columns); }
void transform_side(const Copula& copula, ConstView theta, View side);
void log_mean_density(const Copula& copula, ConstView first, ConstView second, ConstView predictors,
                      ConstView theta, View out);

// The logit of the v at which P(V <= v | U = u) is w. The columns of `in` are the logits of u and
// w, and the predictors.
void conditional_quantile(const Copula& copula, ConstView in, double* out);

}  // namespace distboost::copulas
