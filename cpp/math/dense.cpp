#include "math/dense.hpp"

#include <Eigen/Cholesky>

namespace distboost::dense {

void add_product(In a, In b, Out out) { out.noalias() += a * b; }
void add_inner_product(In a, In b, Out out) { out.noalias() += a.transpose() * b; }
void add_outer_product(In a, In b, Out out) { out.noalias() += a * b.transpose(); }

void add_square(In a, double sign, Out lower) {
  if (a.cols() > 1) {
    lower.selfadjointView<Eigen::Lower>().rankUpdate(a, sign);
    return;
  }
  for (Index j = 0, size = a.rows(); j < size; ++j) {
    lower.col(j).tail(size - j) += sign * a(j, 0) * a.col(0).tail(size - j);
  }
}

void scale_rows(const Matrix& a, const double* weights, Matrix& out) {
  out = Vector::Map(weights, a.rows()).asDiagonal() * a;
}

Matrix product(In a, In b) {
  Matrix out = Matrix::Zero(a.rows(), b.cols());
  add_product(a, b, out);
  return out;
}

Matrix inner_product(In a, In b) {
  Matrix out = Matrix::Zero(a.cols(), b.cols());
  add_inner_product(a, b, out);
  return out;
}

Matrix outer_product(In a, In b) {
  Matrix out = Matrix::Zero(a.rows(), b.rows());
  add_outer_product(a, b, out);
  return out;
}

Matrix inverse_root(In a) {
  const Eigen::LLT<Matrix> factor(a);
  if (factor.info() != Eigen::Success) return {};
  Matrix inverse = Matrix::Identity(a.rows(), a.rows());
  factor.matrixL().solveInPlace(inverse);
  return inverse.allFinite() ? inverse : Matrix();
}

}  // namespace distboost::dense
