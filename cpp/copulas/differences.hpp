// A copula's mean density for an array of rectangles of one kind, from differences of its
// distribution functions.
#pragma once

#include "copulas/copula.hpp"

namespace distboost::copulas {

// The first end is the point, or the lower end unless that is open. There is a second end only if
// some row of the block is bounded on both sides.
struct Side {
  PackArray lower, upper;
  int count;
  End ends[2];
  // In a difference of distribution functions: -1 for a lower end, 1 for an upper, 0 if absent.
  PackArray signs[2];
};

// Slopes are by the first and the second end of each side. The value is NaN where it would cancel.
struct Mean {
  PackArray log_value;
  PackArray slopes[2][2];
  PackArray theta, shape;
};

void of_points(const Copula& copula, const End& u, const End& v, const Theta& theta, Mean& out);
// `given` says which of the two sides is the point.
void given_point(const Copula& copula, const End& point, const Side& side, const Theta& theta,
                 int given, Mean& out);
void of_intervals(const Copula& copula, const Side& u, Side& v, const PackArray& eta,
                  const Theta& theta, Mean& out);

}  // namespace distboost::copulas
