// The factorisation of a sparse block, and the entries of its inverse that a fit needs.
#pragma once

#include <Eigen/SparseCholesky>

#include "fit/joint/sweep.hpp"
#include "fit/joint/term.hpp"

namespace distboost::joint {

using Permutation = Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, int>;

// The order that keeps a factor sparse costs more than the factor, so it is found once for a block.
class Ordering {
 public:
  const Permutation& of(const SparseMatrix& matrix);

 private:
  Permutation places_;
  Index entries_ = 0;
};

class SparseFactor {
 public:
  // It throws NotPositive.
  SparseFactor(SparseMatrix matrix, Ordering& ordering);

  double log_determinant() const { return factor_.vectorD().array().log().sum(); }
  dense::Matrix solve(const dense::Matrix& right) const;
  // Only where the matrix has entries.
  SparseMatrix inverse() const;

 private:
  SparseMatrix matrix_;
  Permutation places_;
  Eigen::SimplicialLDLT<SparseMatrix, Eigen::Upper, Eigen::NaturalOrdering<int>> factor_;
};

}  // namespace distboost::joint
