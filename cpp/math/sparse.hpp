// Sparse matrices. As in dense.hpp, Eigen's costly templates are instantiated once, here.
#pragma once

#include <Eigen/SparseCore>
#include <vector>

#include "math/dense.hpp"

namespace distboost::sparse {

using Matrix = Eigen::SparseMatrix<double>;
using Entries = std::vector<Eigen::Triplet<double>>;
using Places = std::vector<int>;

// Calls `visit(row, column, value)` for each entry, column by column.
template <class Visit>
void for_each_entry(const Matrix& a, Visit visit) {
  for (Index j = 0; j < a.cols(); ++j) {
    for (Matrix::InnerIterator entry(a, j); entry; ++entry) visit(entry.row(), j, entry.value());
  }
}

// Entries in one place add up.
Matrix from_entries(Index rows, Index cols, const Entries& entries);
Matrix from_dense(ConstView a);
Matrix transpose(const Matrix& a);
dense::Vector diagonal(const Matrix& a);
Matrix sum(const Matrix& a, const Matrix& b, double times = 1);  // A + times B
Matrix product(const Matrix& a, const Matrix& b);
dense::Vector product(const Matrix& a, const dense::Vector& x);

// A square matrix with row and column i moved to places[i], or left out if that is negative.
Matrix rearranged(const Matrix& a, const Places& places, Index size);

// Where each row and column of a symmetric matrix should go, for its factor to stay sparse.
Places elimination_order(const Matrix& a);

// LDL' of a symmetric matrix in its own order.
struct Cholesky {
  explicit Cholesky(const Matrix& a);
  void solve_lower(double* x) const;  // With L, in place.
  void solve_upper(double* x) const;  // With L'.

  Matrix lower;  // Without its unit diagonal.
  dense::Vector pivots;
  bool is_positive;
};

}  // namespace distboost::sparse
