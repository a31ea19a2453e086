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

const sparse::Places& Ordering::of(const SparseMatrix& matrix) {
  if (matrix.rows() != static_cast<Index>(places_.size()) || matrix.nonZeros() != entries_) {
    places_ = sparse::elimination_order(matrix);
    entries_ = matrix.nonZeros();
  }
  return places_;
}

SparseFactor::SparseFactor(const SparseMatrix& matrix, Ordering& ordering)
    : matrix_(matrix),
      places_(ordering.of(matrix)),
      factor_(sparse::rearranged(matrix, places_, matrix.cols())) {
  if (!factor_.is_positive) throw NotPositive{};
}

Matrix SparseFactor::solve(const Matrix& right) const {
  Matrix out(right.rows(), right.cols());
  Vector x(right.rows());
  for (Index j = 0; j < right.cols(); ++j) {
    for (Index i = 0; i < x.size(); ++i) x[places_[i]] = right(i, j);
    factor_.solve_lower(x.data());
    for (Index i = 0; i < x.size(); ++i) x[i] /= factor_.pivots[i];
    factor_.solve_upper(x.data());
    for (Index i = 0; i < x.size(); ++i) out(i, j) = x[places_[i]];
  }
  return out;
}

SparseMatrix SparseFactor::inverse() const {
  const auto [lower, diagonal] = selected_inverse(factor_.lower, factor_.pivots);
  SparseMatrix out = matrix_;
  for (Index j = 0; j < out.cols(); ++j) {
    for (SparseMatrix::InnerIterator entry(out, j); entry; ++entry) {
      const auto [first, second] = std::minmax(places_[entry.row()], places_[j]);
      entry.valueRef() = first == second ? diagonal[first] : lower.coeff(second, first);
    }
  }
  return out;
}

}  // namespace distboost::joint
