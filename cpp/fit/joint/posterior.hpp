// The Normal approximation to the posterior of a working set. The sparse coefficients are
// eliminated first, so their number adds little to the cost.
#pragma once

#include <optional>

#include "fit/joint/ridge.hpp"
#include "fit/joint/sparse_factor.hpp"

namespace distboost::joint {

// A symmetric matrix over the dense coefficients, then the sparse ones.
struct Blocks {
  dense::Matrix dense;
  dense::Matrix mixed;  // A row for each sparse coefficient.
  SparseMatrix sparse;

  // Of two dense coefficients, or of two sparse ones.
  double at(Index i, Index j) const;
  dense::Vector times(const dense::Vector& x) const;
};

// Of the sparse coefficients, given the dense ones.
SparseMatrix sparse_precision(const Blocks& information, const SparseMatrix& penalty);

class Posterior {
 public:
  // It keeps a reference to `information`. The `penalty` is that of `Quadratic`.
  Posterior(const Blocks& information, const dense::Vector& ridges, const SparseMatrix& penalty,
            Ordering& ordering);

  // The log-likelihood's `score` where the coefficients have these `values`.
  void set_score(const dense::Vector& score, const dense::Vector& values);

  Sweep& sweep() { return *sweep_; }
  const SparseMatrix& penalty() const { return penalty_; }
  // As it was when the score was set, up to constants and the determinant of the prior precision.
  Marginal marginal() const { return marginal_; }

  // All coefficients, given the dense ones.
  dense::Vector complete(const dense::Vector& dense_values) const;
  // The sparse block has only the entries that the information and the penalty have.
  Blocks covariance() const;

 private:
  const Blocks& information_;
  SparseMatrix penalty_;
  std::optional<SparseFactor> factor_;
  dense::Matrix regression_;  // Of the dense columns on the sparse ones.
  std::optional<Sweep> sweep_;
  dense::Vector origin_, sparse_at_origin_;
  Marginal marginal_;
};

}  // namespace distboost::joint
