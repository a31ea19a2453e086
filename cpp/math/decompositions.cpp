// The part of dense.hpp that gains little from wide registers.
#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

#include "math/dense.hpp"

namespace distboost::dense {

Vector solve_semidefinite(const Matrix& a, const Vector& b) { return a.ldlt().solve(b); }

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
