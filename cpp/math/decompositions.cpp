// The part of dense.hpp that gains little from wide registers.
#include <Eigen/Eigenvalues>

#include "math/dense.hpp"

namespace distboost::dense {

namespace {

using Reduction = Eigen::Tridiagonalization<Matrix>;

// Applies its Householder reflection j to each column.
void reflect(const Reduction& form, Index j, Out x) {
  const Index rest = x.rows() - j - 1;
  Vector reflector = form.packedMatrix().col(j).tail(rest);
  reflector[0] = 1;
  for (Index c = 0; c < x.cols(); ++c) {
    const auto column = x.col(c).tail(rest);
    add_multiple(reflector, -form.householderCoefficients()[j] * dot(reflector, column),
                 x.col(c).tail(rest));
  }
}

}  // namespace

// In two stages, as the solver's own way back from the tridiagonal takes seconds to compile.
Spectrum spectrum(In a) {
  const Index size = a.rows();
  if (size <= 1) return {a.diagonal(), Matrix::Identity(size, size)};
  Matrix scaled = a;
  double largest = 0;
  for (Index j = 0; j < size; ++j) {
    for (Index i = j; i < size; ++i) largest = std::max(largest, std::abs(a(i, j)));
  }
  if (largest == 0) largest = 1;
  scaled /= largest;
  const Reduction form(scaled);
  Eigen::SelfAdjointEigenSolver<Matrix> solver;
  solver.computeFromTridiagonal(form.diagonal(), form.subDiagonal());
  Spectrum out{Vector(size), Matrix(size, size)};
  for (Index j = 0; j < size; ++j) {
    out.values[j] = largest * solver.eigenvalues()[size - 1 - j];
    std::copy_n(&solver.eigenvectors()(0, size - 1 - j), size, &out.vectors(0, j));
  }
  for (Index j = size - 1; j-- > 0;) reflect(form, j, out.vectors);
  return out;
}

Tridiagonal tridiagonal(In a, const Vector& b) {
  if (a.rows() <= 1) return {a.diagonal(), {}, b};
  const Reduction form{Matrix(a)};
  Tridiagonal out{form.diagonal(), form.subDiagonal(), b};
  for (Index j = 0; j + 1 < b.size(); ++j) reflect(form, j, out.vector);
  return out;
}

}  // namespace distboost::dense
