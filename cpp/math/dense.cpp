#include "math/dense.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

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

Spectrum spectrum(In a) {
  if (a.rows() <= 1) return {a.diagonal(), Matrix::Identity(a.rows(), a.rows())};
  const Eigen::SelfAdjointEigenSolver<Matrix> solver{Matrix(a)};
  return {solver.eigenvalues().reverse(), solver.eigenvectors().rowwise().reverse()};
}

Tridiagonal tridiagonal(In a, const Vector& b) {
  if (a.rows() <= 1) return {a.diagonal(), {}, b};
  const Eigen::Tridiagonalization<Matrix> form{Matrix(a)};
  Tridiagonal out{form.diagonal(), form.subDiagonal(), b};
  for (Index j = 0, size = b.size(); j + 1 < size; ++j) {
    const auto reflector = form.packedMatrix().col(j).tail(size - j - 2);
    auto rest = out.vector.tail(size - j - 2);
    const double along =
        form.householderCoefficients()[j] * (out.vector[j + 1] + reflector.dot(rest));
    out.vector[j + 1] -= along;
    rest -= along * reflector;
  }
  return out;
}

}  // namespace distboost::dense
