// Dense products and factorisations. Each of Eigen's kernels takes seconds to compile, so they are
// instantiated once, here.
#pragma once

#include <Eigen/Core>

#include "base/view.hpp"

namespace distboost::dense {

using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using In = const Eigen::Ref<const Matrix>&;
using Out = Eigen::Ref<Matrix>;

inline View view_of(Out a) { return {a.data(), a.rows(), a.cols(), a.outerStride()}; }
inline Matrix copy_of(ConstView a) {
  return Eigen::Map<const Matrix, 0, Eigen::OuterStride<>>(a.data, a.rows, a.cols, a.stride);
}

void add_product(In a, In b, Out out);        // AB
void add_inner_product(In a, In b, Out out);  // A'B
void add_outer_product(In a, In b, Out out);  // AB'
// Adds sign * AA' to the lower triangle.
void add_square(In a, double sign, Out lower);
// out = diag(weights) A
void scale_rows(const Matrix& a, const double* weights, Matrix& out);

Matrix product(In a, In b);
Matrix inner_product(In a, In b);
Matrix outer_product(In a, In b);

// The inverse of the lower Cholesky factor, from the lower triangle. It is empty unless the matrix
// is positive definite.
Matrix inverse_root(In a);

// From the lower triangle. Directions in which it is singular stay at zero.
Vector solve_semidefinite(const Matrix& a, const Vector& b);

// Of a symmetric matrix, the largest first.
struct Spectrum {
  Vector values;
  Matrix vectors;
};
Spectrum spectrum(In a);

// Q'AQ is tridiagonal for an orthogonal Q, and `vector` is Q'b.
struct Tridiagonal {
  Vector diagonal;
  Vector off_diagonal;  // Empty if all are zero.
  Vector vector;
};
Tridiagonal tridiagonal(In a, const Vector& b);

}  // namespace distboost::dense
