#include "fit/joint/sparse_factor.hpp"

#include <utility>

namespace distboost::joint {
namespace {

using dense::Matrix, dense::Vector;

// The entries of (LDL')^-1 where the unit triangle L has any, by Takahashi's recursion.
std::pair<SparseMatrix, Vector> selected_inverse(const SparseMatrix& lower, const Vector& pivots) {
  SparseMatrix inverse = lower;
  Vector diagonal(pivots.size());
  const int *starts = lower.outerIndexPtr(), *rows = lower.innerIndexPtr();
  const double* factor = lower.valuePtr();
  double* out = inverse.valuePtr();
  for (Index j = pivots.size(); j-- > 0;) {
    const int first = starts[j], last = starts[j + 1];
    std::fill(out + first, out + last, 0.0);
    diagonal[j] = 1 / pivots[j];
    for (int a = first; a < last; ++a) {
      out[a] -= factor[a] * diagonal[rows[a]];
      // The later rows of this column are all among those of column rows[a].
      for (int b = a + 1, entry = starts[rows[a]]; b < last; ++b) {
        while (rows[entry] < rows[b]) ++entry;
        out[a] -= factor[b] * out[entry];
        out[b] -= factor[a] * out[entry];
      }
      diagonal[j] -= factor[a] * out[a];
    }
  }
  return {std::move(inverse), std::move(diagonal)};
}

}  // namespace

const Permutation& Ordering::of(const SparseMatrix& matrix) {
  if (matrix.rows() != places_.size() || matrix.nonZeros() != entries_) {
    Permutation order;
    Eigen::AMDOrdering<int>()(matrix.selfadjointView<Eigen::Lower>(), order);
    places_ = order.inverse();
    entries_ = matrix.nonZeros();
  }
  return places_;
}

SparseFactor::SparseFactor(SparseMatrix matrix, Ordering& ordering) {
  matrix_.swap(matrix);
  places_ = ordering.of(matrix_);
  SparseMatrix ordered(matrix_.rows(), matrix_.cols());
  ordered.selfadjointView<Eigen::Upper>() =
      matrix_.selfadjointView<Eigen::Lower>().twistedBy(places_);
  factor_.compute(ordered);
  if (factor_.info() != Eigen::Success || !(factor_.vectorD().minCoeff() > 0)) throw NotPositive{};
}

Matrix SparseFactor::solve(const Matrix& right) const {
  return places_.inverse() * Matrix(factor_.solve(Matrix(places_ * right)));
}

SparseMatrix SparseFactor::inverse() const {
  const auto [lower, diagonal] =
      selected_inverse(factor_.matrixL().nestedExpression(), factor_.vectorD());
  const auto& place = places_.indices();
  SparseMatrix out = matrix_;
  for (Index j = 0; j < out.cols(); ++j) {
    for (SparseMatrix::InnerIterator entry(out, j); entry; ++entry) {
      const auto [first, second] = std::minmax(place[entry.row()], place[j]);
      entry.valueRef() = first == second ? diagonal[first] : lower.coeff(second, first);
    }
  }
  return out;
}

}  // namespace distboost::joint
