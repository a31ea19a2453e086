// The sweep operator on a penalised quadratic, so that coefficients can enter, leave or change
// their ridge without a new factorisation.
#pragma once

#include <utility>
#include <vector>

#include "math/dense.hpp"

namespace distboost::joint {

struct Range {
  Index first = 0;
  Index size = 0;
};

// The information is not positive definite to working precision.
struct NotPositive {};

// With the information H, ridges S and the coefficients `a` swept in, V = (H_aa + S)^-1. The matrix
// is then -V among those, V H_ac towards the others, and H_cc - H_ca V H_ac among the others.
// The vector is the posterior mean of those in, and the score of the others after them.
class Sweep {
 public:
  // Sweeps in each coefficient whose ridge is finite.
  Sweep(dense::Matrix information, dense::Vector ridges);

  // `score` is that of the log-likelihood where the coefficients are `at`, which must be zero for
  // those that are out. Solving for the change keeps rounding errors as small as the change is.
  void set_score(const dense::Vector& score, const dense::Vector& at);

  bool is_in(Index i) const { return std::isfinite(ridges_[i]); }
  const dense::Vector& ridges() const { return ridges_; }
  // Of H_aa + S, as constructed.
  double log_determinant() const { return log_determinant_; }

  // Zero for the coefficients that are out.
  dense::Vector mean() const;
  dense::Matrix covariance() const;
  dense::Matrix covariance(Range range) const { return -block(range); }
  dense::Matrix block(Range range) const;

  // For coefficients that are out, after all that are in: their information, and their scores.
  double information(Index i, Index j) const { return lower_(std::max(i, j), std::min(i, j)); }
  double score(Index i) const { return vector_[i]; }

  // The information and score of coefficients that share a ridge, after all others that are in.
  std::pair<dense::Matrix, dense::Vector> after_others(Range range) const;
  dense::Tridiagonal adjusted(Range range) const;
  // How all coefficients follow those, whether they are in or out. The others that are out stay.
  dense::Matrix regression(Range range) const;

  // An infinite ridge takes the coefficients out.
  void set_ridge(Range range, double ridge);

 private:
  dense::Matrix columns(Range range) const;
  void pivot(Range range, const dense::Matrix& positive, double sign, bool exchanges);

  dense::Matrix lower_;
  dense::Vector ridges_;
  dense::Vector vector_;
  double log_determinant_ = 0;
};

}  // namespace distboost::joint
