#include "fit/joint/posterior.hpp"

#include <utility>

namespace distboost::joint {

using dense::Matrix, dense::Vector;

Vector Blocks::times(const Vector& x) const {
  const Index size = dense.rows(), rest = mixed.rows();
  Vector out = Vector::Zero(x.size());
  dense::add_product(dense, x.head(size), out.head(size));
  if (rest == 0) return out;
  dense::add_inner_product(mixed, x.tail(rest), out.head(size));
  out.tail(rest) = sparse::product(sparse, x.tail(rest));
  dense::add_product(mixed, x.head(size), out.tail(rest));
  return out;
}

Posterior::Posterior(const Blocks& information, const Vector& ridges, const SparseMatrix& penalty,
                     Ordering& ordering)
    : information_(information), penalty_(penalty), regression_(0, ridges.size()) {
  Matrix reduced = information.dense;
  if (penalty.rows() > 0) {
    marginal_.complexity =
        factor_.emplace(sparse::sum(information.sparse, penalty), ordering).log_determinant();
    regression_ = factor_->solve(information.mixed);
    reduced -= dense::inner_product(information.mixed, regression_);
  }
  sweep_.emplace(std::move(reduced), ridges);
  marginal_.complexity += sweep_->log_determinant();
}

void Posterior::set_score(const Vector& score, const Vector& values) {
  const Index size = information_.dense.rows(), rest = penalty_.rows();
  const Vector& ridges = sweep_->ridges();
  // The quadratic is expanded anew where all but the dense coefficients that are in are zero.
  origin_ = dense::where_finite(ridges, values.head(size));
  Vector removed = values;
  removed.head(size) -= origin_;
  const Vector at_origin = score + information_.times(removed);
  Vector reduced = at_origin.head(size);
  sparse_at_origin_.resize(rest);
  if (rest > 0) {
    sparse_at_origin_ = factor_->solve(at_origin.tail(rest));
    dense::add_inner_product(information_.mixed, -sparse_at_origin_, reduced);
  }
  sweep_->set_score(reduced, origin_);
  const Vector penalised = dense::where_finite(ridges, reduced - ridges.cwiseProduct(origin_));
  marginal_.fit = dense::dot(at_origin.tail(rest), sparse_at_origin_) +
                  dense::dot(penalised, sweep_->mean() - origin_);
}

Vector Posterior::complete(const Vector& dense_values) const {
  Vector out = dense::stacked(dense_values, sparse_at_origin_);
  dense::add_product(regression_, origin_ - dense_values, out.tail(penalty_.rows()));
  return out;
}

Blocks Posterior::covariance() const {
  Blocks out{sweep_->covariance(), {}, {}};
  out.mixed = -dense::product(regression_, out.dense);
  if (penalty_.rows() == 0) return out;
  const Matrix left = dense::transpose(regression_), right = dense::transpose(out.mixed);
  out.sparse = factor_->inverse();
  for (Index j = 0; j < out.sparse.cols(); ++j) {
    for (SparseMatrix::InnerIterator entry(out.sparse, j); entry; ++entry) {
      entry.valueRef() -= dense::dot(left.col(entry.row()), right.col(j));
    }
  }
  return out;
}

}  // namespace distboost::joint
