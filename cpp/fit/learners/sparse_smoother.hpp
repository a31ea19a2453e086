// Penalised least squares by a sparse Cholesky factor, for surfaces and maps of many columns.
#pragma once

#include <optional>

#include "fit/learners/specs.hpp"
#include "math/sparse.hpp"

namespace distboost {

class SparseSmoother {
 public:
  // `gram` is B'WB, for a basis B with neither a transform nor a constraint.
  SparseSmoother(ConstView gram, const PenalisedSpec& spec);

  // As Learner::fit, from B'Wu. `step` is room for one value per column.
  double fit(const double* cross, double* step, double* coefficients) const;

 private:
  // Where each column goes so that the factor stays sparse. Both matrices are in that order.
  sparse::Places places_;
  sparse::Matrix penalty_;                  // lambda K
  std::optional<sparse::Cholesky> factor_;  // Of B'WB + lambda K.
};

}  // namespace distboost
