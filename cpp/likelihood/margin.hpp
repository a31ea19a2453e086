// A likelihood of one response that can also say where each row lies in its distribution.
#pragma once

#include "likelihood/likelihood.hpp"
#include "math/coordinate.hpp"

namespace distboost {

// The log-likelihood of a row that cannot happen. It is finite, so that sums over rows stay usable.
inline constexpr double kImpossibleRow = -1e130;

inline std::vector<PredictorBounds> bounds_of(const Likelihood& likelihood) {
  std::vector<PredictorBounds> bounds;
  for (int k = 0; k < likelihood.parameters(); ++k) bounds.push_back(likelihood.bounds(k));
  return bounds;
}

// The three views are all absent when only values are wanted. The curvature may be absent alone.
struct MarginRows {
  RowDerivatives density;
  double* coordinate;     // Null if the density alone is wanted.
  View coordinate_slope;  // d coordinate / d predictor, a column per parameter.
  // log P(Y > y), then its slopes if there are scores. Absent unless `writes_survival()`.
  View survival{};
  View odds{};  // Of the logit; see math/coordinate.hpp. Absent unless `writes_odds()`.
};

// It has no cache, and all of its calls are one: `locate` writes what `out` has room for.
// The coordinate is that of P(Y <= y), and is never asked for at the greatest value of y.
class Margin : public Likelihood {
 public:
  using Likelihood::Likelihood;

  int prepared_columns() const override { return response_columns(); }
  void prepare(ConstView response, View prepared) const override { copy(response, prepared); }

  // True if its density yields log P(Y > y) anyway, so that censored rows need no pass of their
  // own.
  virtual bool writes_survival() const { return false; }

  // Likewise the odds, which spares a copula two functions of ten.
  virtual bool writes_odds() const { return false; }

  virtual void locate(ConstView prepared, ConstView eta, Coordinate coordinate,
                      const MarginRows& out) const = 0;

  void derivatives(ConstView prepared, ConstView eta, int, View,
                   const RowDerivatives& out) const final {
    locate(prepared, eta, {}, {out, nullptr, {}});
  }
  void log_likelihood(ConstView prepared, ConstView eta, int, ConstView, double* out) const final {
    locate(prepared, eta, {}, {{out, {}, {}}, nullptr, {}});
  }
};

}  // namespace distboost
