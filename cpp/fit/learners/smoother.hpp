// Penalised least squares in coordinates that make both the Gram matrix and the penalty diagonal.
#pragma once

#include <Eigen/Core>
#include <optional>

#include "fit/learners/cone.hpp"
#include "fit/learners/sparse_smoother.hpp"
#include "fit/learners/specs.hpp"

namespace distboost {

class Smoother {
 public:
  // `gram` is B'WB for the design's basis B.
  Smoother(Eigen::MatrixXd gram, const PenalisedSpec& spec);

  // From B'Wu: the gain, and the coefficients unless they are null.
  // `scratch` holds one value per column.
  double fit(const double* cross, double* scratch, double* coefficients) const;

  // R such that the gain, without any constraint, is the squared length of R B'Wu.
  // A sparse solver has none.
  std::optional<Eigen::MatrixXd> root() const;

 private:
  // Scaled so that the penalised system is the identity and the Gram matrix is diag(kept_).
  Eigen::MatrixXd directions_;
  Eigen::VectorXd kept_;
  std::optional<Cone> cone_;
  // Replaces the above where finding those coordinates, at a cubic cost, would take long.
  std::optional<SparseSmoother> sparse_;
};

}  // namespace distboost
