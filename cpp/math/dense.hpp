// Dense algebra. Each of Eigen's kernels takes seconds to compile, and each expression a share of
// one, so those that recur are instantiated once, here. Outside the kernels Eigen is not
// vectorised.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "base/view.hpp"

namespace distboost::dense {

using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using In = const Eigen::Ref<const Matrix>&;
using Out = Eigen::Ref<Matrix>;

inline View view_of(Out a) { return {a.data(), a.rows(), a.cols(), a.outerStride()}; }
Matrix copy_of(ConstView a);
Matrix transpose(In a);
Matrix stacked(In top, In bottom);

using Places = std::vector<Index>;
Matrix rows_at(In a, const Places& rows);
Matrix cols_at(In a, const Places& cols);
Matrix block_at(In a, const Places& rows, const Places& cols);
void set_block_at(In from, const Places& rows, const Places& cols, Out to);

Matrix row_scaled(In weights, In a);  // diag(weights) A
Matrix col_scaled(In a, In weights);  // A diag(weights)
Vector inverse_sqrt(In values);       // Or zero, where they are not positive.
Index count_above(In values, double bar);
// The `values` that are `beside` a finite one, and elsewhere zero.
Vector where_finite(In beside, In values);

double sum(const double* values, Index count);
double dot(In a, In b);  // Over all entries.
Vector column_dots(In a, In b);
void add_multiple(In a, double times, Out out);
// out += diag(weights) A
void add_row_scaled(const double* weights, In a, Out out);
void add_product(In a, In b, Out out);        // AB
void add_inner_product(In a, In b, Out out);  // A'B
void add_outer_product(In a, In b, Out out);  // AB'
// Adds sign * AA' to the lower triangle.
void add_square(In a, double sign, Out lower);
// out = diag(weights) A
void scale_rows(In a, const double* weights, Matrix& out);

Matrix product(In a, In b);
Matrix inner_product(In a, In b);
Matrix outer_product(In a, In b);
// From the lower triangle.
Vector symmetric_product(const Matrix& a, const Vector& x);

// The inverse of the lower Cholesky factor, from the lower triangle. It is empty unless the matrix
// is positive definite.
Matrix inverse_root(In a);
// Likewise.
inline Matrix inverse(In a) {
  const Matrix root = inverse_root(a);
  return root.size() > 0 ? inner_product(root, root) : root;
}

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
