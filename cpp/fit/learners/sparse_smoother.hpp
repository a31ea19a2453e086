// Penalised least squares by a sparse Cholesky factor, for surfaces and maps of many columns.
#pragma once

#include <Eigen/SparseCore>

#include "fit/learners/specs.hpp"

namespace distboost {

class SparseSmoother {
 public:
  // `gram` is B'WB, for a basis B with neither a transform nor a constraint.
  SparseSmoother(const Eigen::MatrixXd& gram, const PenalisedSpec& spec);

  // As Learner::fit, from B'Wu. `scratch` holds one value per column.
  double fit(const double* cross, double* scratch, double* coefficients) const;

 private:
  // Where each column goes so that the factor stays sparse. Both matrices are in that order.
  Eigen::VectorXi places_;
  // The lower triangles of lambda K, and of the factor of B'WB + lambda K.
  Eigen::SparseMatrix<double> penalty_;
  Eigen::SparseMatrix<double> factor_;
};

}  // namespace distboost
