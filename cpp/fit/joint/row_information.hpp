// Each row's information about the predictors: a packed matrix, or the likelihood's own factors.
// Among many predictors without terms, a packed one keeps only the total over the rows.
#pragma once

#include "base/aligned.hpp"
#include "fit/constants.hpp"
#include "likelihood/hessian.hpp"
#include "simd/pack.hpp"

namespace distboost::joint {

inline simd::Pack finite_or_zero(simd::Pack x) { return select(abs(x) < 1e200, x, 0.0); }

class RowInformation {
 public:
  RowInformation(const FitState& state, ParameterSet with_terms);

  // Null if the rows' matrices are packed.
  const FactoredInformation* form() const { return form_; }
  // Whether they are packed, and many predictors have no terms.
  bool has_many_constants() const { return has_many_constants_; }
  bool is_pooled() const { return !totals_.empty(); }
  // If it is: takes in some rows' packed matrices, and adds to `sums`, which become the `totals`.
  void keep(Index first, ConstView matrices, double* sums);
  std::vector<double>& totals() { return totals_; }

  // If not: as `packed` or `FactoredInformation::information` orders the columns.
  View columns() { return table_.view(); }
  ConstView columns() const { return table_.view(); }
  const double* diagonal(int k) const { return table_.col(k); }
  const double* factor(int r, int k) const { return table_.col((r + 1) * parameters_ + k); }

  // Entry (k, l) of some rows. If it has to be worked out, that is done in `room`.
  const double* entry(int k, int l, Index first, Index count, double* room) const;

  // Writes s'Hs for at most kBlockRows rows, whose s are the rows of `steps`.
  void along(Index first, ConstView steps, double* out) const;

  // Multiplies the matrices of some rows by their weights, and zeroes what is not finite.
  void weigh(Index first, Index count);
  // Multiplies row and column k of a factored matrix.
  void scale(int k, Index row, double by);
  // Zeroes them in either kind.
  void clear(int k, Index row);

 private:
  const FactoredInformation* form_;
  int parameters_;
  Weights weights_;
  bool has_many_constants_ = false;
  std::vector<int> places_;  // Of each packed entry in the table; -1 if it is pooled.
  std::vector<double> totals_;
  Table table_{0, 0};
};

}  // namespace distboost::joint
