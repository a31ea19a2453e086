// A likelihood of one response that can also say where each row lies in its distribution.
#pragma once

#include "likelihood/likelihood.hpp"
#include "math/coordinate.hpp"

namespace distboost {

// The three views are all absent when only values are wanted. The curvature may be absent alone.
struct MarginRows {
  RowDerivatives density;
  double* coordinate;
  View coordinate_slope;  // d coordinate / d predictor, a column per parameter.
  View odds{};            // Absent unless `writes_odds()`.
};

class Margin : public Likelihood {
 public:
  using Likelihood::Likelihood;

  // True if its density yields the odds anyway, which spares a copula two functions of ten.
  virtual bool writes_odds() const { return false; }

  virtual void locate(ConstView prepared, ConstView eta, Coordinate coordinate,
                      const MarginRows& out) const = 0;
};

}  // namespace distboost
