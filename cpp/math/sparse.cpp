#include "math/sparse.hpp"

#include <Eigen/SparseCholesky>

namespace distboost::sparse {

Matrix from_entries(Index rows, Index cols, const Entries& entries) {
  Matrix out(rows, cols);
  out.setFromTriplets(entries.begin(), entries.end());
  return out;
}

Matrix from_dense(ConstView a) {
  Entries entries;
  for (Index j = 0; j < a.cols; ++j) {
    for (Index i = 0; i < a.rows; ++i) {
      if (a(i, j) != 0) entries.emplace_back(i, j, a(i, j));
    }
  }
  return from_entries(a.rows, a.cols, entries);
}

Matrix transpose(const Matrix& a) { return a.transpose(); }

dense::Vector diagonal(const Matrix& a) {
  dense::Vector out(a.cols());
  for (Index j = 0; j < a.cols(); ++j) out[j] = a.coeff(j, j);
  return out;
}

Matrix sum(const Matrix& a, const Matrix& b, double times) { return a + times * b; }
Matrix product(const Matrix& a, const Matrix& b) { return a * b; }

dense::Vector product(const Matrix& a, const dense::Vector& x) {
  dense::Vector out = dense::Vector::Zero(a.rows());
  for_each_entry(a, [&](Index i, Index j, double value) { out[i] += value * x[j]; });
  return out;
}

Matrix rearranged(const Matrix& a, const Places& places, Index size) {
  Entries entries;
  entries.reserve(a.nonZeros());
  for_each_entry(a, [&](Index i, Index j, double value) {
    if (places[i] >= 0 && places[j] >= 0) entries.emplace_back(places[i], places[j], value);
  });
  return from_entries(size, size, entries);
}

Places elimination_order(const Matrix& a) {
  Eigen::AMDOrdering<int>::PermutationType order;
  Eigen::AMDOrdering<int>()(a.selfadjointView<Eigen::Lower>(), order);
  Places places(a.cols());
  for (int j = 0; j < a.cols(); ++j) places[order.indices()[j]] = j;
  return places;
}

Cholesky::Cholesky(const Matrix& a) {
  const Eigen::SimplicialLDLT<Matrix, Eigen::Upper, Eigen::NaturalOrdering<int>> factor(a);
  is_positive = factor.info() == Eigen::Success;
  if (!is_positive) return;
  lower = factor.matrixL().nestedExpression();
  pivots = factor.vectorD();
  is_positive = dense::count_above(pivots, 0) == pivots.size();
}

void Cholesky::solve_lower(double* x) const {
  for_each_entry(lower, [=](Index i, Index j, double value) { x[i] -= value * x[j]; });
}

void Cholesky::solve_upper(double* x) const {
  for (Index j = lower.cols(); j-- > 0;) {
    double left = x[j];
    for (Matrix::InnerIterator entry(lower, j); entry; ++entry) {
      left -= entry.value() * x[entry.row()];
    }
    x[j] = left;
  }
}

}  // namespace distboost::sparse
