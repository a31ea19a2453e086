// A basis whose rows are short runs of non-zeros, such as B-splines.
#pragma once

#include "designs/design.hpp"

namespace distboost {

class BasisDesign final : public Design {
 public:
  static constexpr int kCubic = 4;  // The width of a cubic B-spline, which has faster loops.

  BasisDesign(const SparseRows& rows, Index columns) : Design(columns), rows_(rows) {}

  const SparseRows& all_rows() const { return rows_; }

  SparseRows sparse_rows(Index first, Index, RowBuffer&) const override;

  void apply(const double* coefficients, Index first, Index rows, double* out) const override;

  void cross(const double* u, Index first, Index rows, double* sums) const override;

 private:
  SparseRows rows_;
};

}  // namespace distboost
