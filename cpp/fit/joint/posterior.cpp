#include "fit/joint/posterior.hpp"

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

Vector Blocks::times(const Vector& x) const {
  const Index size = dense.rows(), rest = mixed.rows();
  Vector out = Vector::Zero(x.size());
  dense::add_product(dense, x.head(size), out.head(size));
  if (rest == 0) return out;
  dense::add_inner_product(mixed, x.tail(rest), out.head(size));
  out.tail(rest) = sparse * x.tail(rest);
  dense::add_product(mixed, x.head(size), out.tail(rest));
  return out;
}

Posterior::Posterior(const Blocks& information, const Vector& ridges, const SparseMatrix& penalty)
    : information_(information), penalty_(penalty), regression_(0, ridges.size()) {
  Matrix reduced = information.dense;
  if (penalty.rows() > 0) {
    factor_.compute(information.sparse + penalty);
    if (factor_.info() != Eigen::Success || !(factor_.vectorD().minCoeff() > 0))
      throw NotPositive{};
    marginal_.complexity = factor_.vectorD().array().log().sum();
    regression_ = factor_.solve(information.mixed);
    reduced -= dense::inner_product(information.mixed, regression_);
  }
  sweep_.emplace(std::move(reduced), ridges);
  marginal_.complexity += sweep_->log_determinant();
}

void Posterior::set_score(const Vector& score, const Vector& values) {
  const Index size = information_.dense.rows(), rest = penalty_.rows();
  const auto is_in = sweep_->ridges().array().isFinite();
  // The quadratic is expanded anew where all but the dense coefficients that are in are zero.
  origin_ = is_in.select(values.head(size), 0);
  Vector removed = values;
  removed.head(size) -= origin_;
  const Vector at_origin = score + information_.times(removed);
  Vector reduced = at_origin.head(size);
  sparse_at_origin_.resize(rest);
  if (rest > 0) {
    sparse_at_origin_ = factor_.solve(Matrix(at_origin.tail(rest)));
    dense::add_inner_product(information_.mixed, -sparse_at_origin_, reduced);
  }
  sweep_->set_score(reduced, origin_);
  const Vector penalised = is_in.select(reduced - sweep_->ridges().cwiseProduct(origin_), 0);
  marginal_.fit =
      at_origin.tail(rest).dot(sparse_at_origin_) + penalised.dot(sweep_->mean() - origin_);
}

Vector Posterior::complete(const Vector& dense_values) const {
  Vector out(dense_values.size() + penalty_.rows());
  out << dense_values, sparse_at_origin_;
  dense::add_product(regression_, origin_ - dense_values, out.tail(penalty_.rows()));
  return out;
}

Blocks Posterior::covariance() const {
  Blocks out{sweep_->covariance(), {}, {}};
  out.mixed = -dense::product(regression_, out.dense);
  if (penalty_.rows() == 0) return out;
  const auto [lower, diagonal] =
      selected_inverse(factor_.matrixL().nestedExpression(), factor_.vectorD());
  const Matrix left = regression_.transpose(), right = out.mixed.transpose();
  const auto& place = factor_.permutationP().indices();
  out.sparse = information_.sparse + penalty_;
  for (Index j = 0; j < out.sparse.cols(); ++j) {
    for (SparseMatrix::InnerIterator entry(out.sparse, j); entry; ++entry) {
      const auto [first, second] = std::minmax(place[entry.row()], place[j]);
      entry.valueRef() = (first == second ? diagonal[first] : lower.coeff(second, first)) -
                         left.col(entry.row()).dot(right.col(j));
    }
  }
  return out;
}

}  // namespace distboost::joint
