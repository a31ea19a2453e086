// A term of the joint fit, in coordinates where each of its parts has a plain ridge.
#pragma once

#include <optional>
#include <vector>

#include "base/thread_pool.hpp"
#include "designs/design.hpp"
#include "math/sparse.hpp"

namespace distboost::joint {

using SparseMatrix = sparse::Matrix;

// pkg/distboost/design/joint.py describes each field. The design times the transform, if there is
// one, has a column for each of the term's coefficients.
struct TermSpec {
  const Design* design = nullptr;
  ConstView transform;
  ConstView penalty;
  Index nullity = 0;
  ConstView constraint;
  SparseMatrix sparse_penalty;
  std::optional<double> df;
  std::optional<double> lambda;
  bool centred = false;
  bool spans_constant = false;
  bool unpenalised = false;
  bool random = false, is_ridge = false;
  // The mean sampling weight of a random effect's groups, which multiplies its penalty too.
  double group_weight = 1;
  dense::Matrix moments;  // Where the rows lie in parts: their `moment_sums` over their weight.

  bool is_sparse() const { return sparse_penalty.rows() > 0; }
  Index coefficients() const { return transform ? transform.cols : design->columns(); }
};

// Directions among a term's coefficients that share one ridge. They are uncorrelated over the rows,
// and the smoothest comes first (Demmler and Reinsch's basis).
struct Part {
  dense::Matrix coefficients;  // A column for each direction.
  dense::Matrix columns;       // The same for the columns of the design.
  dense::Vector means;         // What centring takes from each, and gives to the constant.
  dense::Vector variances;     // Over the rows; the first is one.
  // The term's own penalty on a direction of unit length. Zero for the part that it leaves free.
  double penalty = 0;

  Index size() const { return variances.size(); }
  Part subset(const std::vector<Index>& directions) const;
};

// X'WX, and then X'w as one more column.
dense::Matrix moment_sums(const Design& design, const double* weights, Index rows);

// What the penalty leaves free, such as a spline's line, then what it acts on. Directions in which
// no row varies are left out. A sparse term has no parts.
std::vector<Part> split_term(const TermSpec& term, const double* weights, Index rows);

}  // namespace distboost::joint
