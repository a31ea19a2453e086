// The part of dense.hpp that only arranges values, or hands the work to a kernel.
#include <cmath>

#include "math/dense.hpp"

namespace distboost::dense {
namespace {

template <class Entry>
Matrix tabulated(Index rows, Index cols, Entry entry) {
  Matrix out(rows, cols);
  for (Index j = 0; j < cols; ++j) {
    for (Index i = 0; i < rows; ++i) out(i, j) = entry(i, j);
  }
  return out;
}

}  // namespace

Matrix copy_of(ConstView a) {
  Matrix out(a.rows, a.cols);
  copy(a, view_of(out));
  return out;
}

Matrix transpose(In a) {
  return tabulated(a.cols(), a.rows(), [&](Index i, Index j) { return a(j, i); });
}

Matrix stacked(In top, In bottom) {
  return tabulated(top.rows() + bottom.rows(), top.cols(), [&](Index i, Index j) {
    return i < top.rows() ? top(i, j) : bottom(i - top.rows(), j);
  });
}

Matrix rows_at(In a, const Places& rows) {
  return tabulated(rows.size(), a.cols(), [&](Index i, Index j) { return a(rows[i], j); });
}

Matrix cols_at(In a, const Places& cols) {
  return tabulated(a.rows(), cols.size(), [&](Index i, Index j) { return a(i, cols[j]); });
}

Matrix block_at(In a, const Places& rows, const Places& cols) {
  return tabulated(rows.size(), cols.size(), [&](Index i, Index j) { return a(rows[i], cols[j]); });
}

void set_block_at(In from, const Places& rows, const Places& cols, Out to) {
  for (Index j = 0; j < from.cols(); ++j) {
    for (Index i = 0; i < from.rows(); ++i) to(rows[i], cols[j]) = from(i, j);
  }
}

Matrix row_scaled(In weights, In a) {
  Matrix out;
  scale_rows(a, weights.data(), out);
  return out;
}

Matrix col_scaled(In a, In weights) {
  return tabulated(a.rows(), a.cols(), [&](Index i, Index j) { return a(i, j) * weights(j, 0); });
}

Vector inverse_sqrt(In values) {
  Vector out(values.rows());
  for (Index i = 0; i < out.size(); ++i)
    out[i] = values(i, 0) > 0 ? 1 / std::sqrt(values(i, 0)) : 0;
  return out;
}

Index count_above(In values, double bar) {
  return std::count_if(values.data(), values.data() + values.rows(),
                       [=](double x) { return x > bar; });
}

Vector where_finite(In beside, In values) {
  Vector out(values.rows());
  for (Index i = 0; i < out.size(); ++i) out[i] = std::isfinite(beside(i, 0)) ? values(i, 0) : 0;
  return out;
}

Vector column_dots(In a, In b) {
  Vector out(a.cols());
  for (Index j = 0; j < a.cols(); ++j) out[j] = dot(a.col(j), b.col(j));
  return out;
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

}  // namespace distboost::dense
