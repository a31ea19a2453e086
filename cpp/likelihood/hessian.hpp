// Each row's second derivatives for any likelihood, from differences of its exact scores.
#pragma once

#include "base/aligned.hpp"
#include "likelihood/likelihood.hpp"

namespace distboost {

// The column of entry (k, l) where each row's symmetric matrix is stored as a triangle.
inline int packed(int k, int l) { return k < l ? packed(l, k) : k * (k + 1) / 2 + l; }
inline int packed_size(int parameters) { return packed(parameters, 0); }

// Minus each row's Hessian as D + sign * (f f' + g g' + ...), with D diagonal. For a few factors
// that takes room in proportion to the parameters, and not to their square.
class FactoredInformation {
 public:
  virtual int factors() const = 0;
  virtual double sign() const = 0;
  // `out` gets a column for each parameter of D, and then of each factor. Unless `observed`, it
  // leaves out what has no expectation and could make a row's matrix indefinite.
  virtual void information(ConstView prepared, ConstView eta, bool observed, View out) const = 0;

 protected:
  ~FactoredInformation() = default;
};

// Rows, and what `Likelihood::derivatives` left for them.
struct EvaluatedRows {
  ConstView prepared;
  ConstView eta;
  ConstView cache;
  ConstView score;
  ConstView curvature;
};

// Holds scratch space, so each thread needs its own.
class RowHessians {
 public:
  RowHessians(const Likelihood& likelihood, Index most_rows);

  // Writes minus the derivatives of all scores in predictor k to `hessian`, which is packed or
  // has just a column for each of those. Each row has its own step; a wide one averages over the
  // kinks of a density. With `second`, the differences are central, and it gets the scores' second
  // derivatives in predictor k.
  void differentiate(const EvaluatedRows& rows, int k, const double* steps, View hessian,
                     View second = {});

 private:
  View scores_at(const EvaluatedRows& rows, int k, const double* steps, double sign, Table& out);

  const Likelihood& likelihood_;
  Table eta_, cache_, log_likelihood_, above_, below_;
};

}  // namespace distboost
