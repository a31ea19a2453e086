#include "math/dense.hpp"

#include <Eigen/Cholesky>
#include <cmath>

#include "simd/sums.hpp"

namespace distboost::dense {

namespace {

const double* column(In a, Index j) { return a.data() + j * a.outerStride(); }

void add_times(const double* from, double times, Index count, double* __restrict to) {
  for (Index i = 0; i < count; ++i) to[i] += times * from[i];
}

}  // namespace

// Eigen's would add in an order that depends on where the values lie.
double sum(const double* values, Index count) {
  simd::Pack total = 0.0;
  simd::for_each_pack(count, [&](auto at) { total += at.valid(at.load(values)); });
  return simd::sum(total);
}

double dot(In a, In b) {
  double total = 0;
  for (Index j = 0; j < a.cols(); ++j)
    total += distboost::dot(column(a, j), column(b, j), a.rows());
  return total;
}

void add_multiple(In a, double times, Out out) {
  for (Index j = 0; j < a.cols(); ++j)
    add_times(column(a, j), times, a.rows(), view_of(out).col(j));
}

void add_row_scaled(const double* weights, In a, Out out) {
  for (Index j = 0; j < a.cols(); ++j) {
    const double* from = column(a, j);
    double* __restrict to = view_of(out).col(j);
    for (Index i = 0, rows = a.rows(); i < rows; ++i) to[i] += weights[i] * from[i];
  }
}

void add_product(In a, In b, Out out) { out.noalias() += a * b; }
void add_inner_product(In a, In b, Out out) { out.noalias() += a.transpose() * b; }
void add_outer_product(In a, In b, Out out) { out.noalias() += a * b.transpose(); }

void add_square(In a, double sign, Out lower) {
  if (a.cols() > 1) {
    lower.selfadjointView<Eigen::Lower>().rankUpdate(a, sign);
    return;
  }
  for (Index j = 0, size = a.rows(); j < size; ++j) {
    add_times(a.data() + j, sign * a(j, 0), size - j, &lower(j, j));
  }
}

void scale_rows(In a, const double* weights, Matrix& out) {
  out.resize(a.rows(), a.cols());
  for (Index j = 0; j < a.cols(); ++j) {
    const double* from = column(a, j);
    double* __restrict to = out.data() + j * out.rows();
    for (Index i = 0, rows = a.rows(); i < rows; ++i) to[i] = weights[i] * from[i];
  }
}

Vector symmetric_product(const Matrix& a, const Vector& x) {
  return a.selfadjointView<Eigen::Lower>() * x;
}

Matrix inverse_root(In a) {
  const Eigen::LLT<Matrix> factor(a);
  if (factor.info() != Eigen::Success) return {};
  Matrix inverse = Matrix::Identity(a.rows(), a.rows());
  factor.matrixL().solveInPlace(inverse);
  const auto is_finite = [](double x) { return std::isfinite(x); };
  if (!std::all_of(inverse.data(), inverse.data() + inverse.size(), is_finite)) return {};
  return inverse;
}

}  // namespace distboost::dense
