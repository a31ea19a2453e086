// The factorisation of a sparse block, and the entries of its inverse that a fit needs.
#pragma once

#include "fit/joint/sweep.hpp"
#include "fit/joint/term.hpp"

namespace distboost::joint {

// The order that keeps a factor sparse costs more than the factor, so it is found once for a block.
class Ordering {
 public:
  const sparse::Places& of(const SparseMatrix& matrix);

 private:
  sparse::Places places_;
  Index entries_ = 0;
};

class SparseFactor {
 public:
  // It throws NotPositive.
  SparseFactor(const SparseMatrix& matrix, Ordering& ordering);

  double log_determinant() const { return factor_.pivots.array().log().sum(); }
  dense::Matrix solve(const dense::Matrix& right) const;
  // Only where the matrix has entries.
  SparseMatrix inverse() const;

 private:
  SparseMatrix matrix_;
  sparse::Places places_;
  sparse::Cholesky factor_;
};

}  // namespace distboost::joint
