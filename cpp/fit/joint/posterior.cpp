#include "fit/joint/posterior.hpp"

#include <numeric>
#include <utility>

namespace distboost::joint {

using dense::Matrix, dense::Vector;

double Blocks::at(Index i, Index j) const {
  const Index size = dense.rows();
  return i < size ? dense(i, j) : sparse.coeff(i - size, j - size);
}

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

SparseMatrix sparse_precision(const Blocks& information, const SparseMatrix& penalty) {
  const Index rest = information.mixed.rows();
  if (rest == 0) return {};
  sparse::Places places(penalty.rows());
  std::iota(places.begin(), places.end(), rest - penalty.rows());
  return sparse::sum(information.sparse, sparse::rearranged(penalty, places, rest));
}

Posterior::Posterior(const Blocks& information, const Vector& ridges, const SparseMatrix& penalty,
                     Ordering& ordering)
    : information_(information), penalty_(penalty), regression_(0, ridges.size()) {
  Matrix reduced = information.dense;
  sparse::for_each_entry(penalty, [&](Index i, Index j, double value) {
    if (j < ridges.size() && std::isfinite(ridges[j])) reduced(i, j) += value;
  });
  if (information.mixed.rows() > 0) {
    marginal_.complexity =
        factor_.emplace(sparse_precision(information, penalty), ordering).log_determinant();
    regression_ = factor_->solve(information.mixed);
    reduced -= dense::inner_product(information.mixed, regression_);
  }
  sweep_.emplace(std::move(reduced), ridges);
  marginal_.complexity += sweep_->log_determinant();
}

void Posterior::set_score(const Vector& score, const Vector& values) {
  const Index size = information_.dense.rows(), rest = information_.mixed.rows();
  const Vector& ridges = sweep_->ridges();
  // The quadratic is expanded anew where all but the dense coefficients that are in are zero.
  origin_ = dense::where_finite(ridges, values.head(size));
  Vector removed = values;
  removed.head(size) -= origin_;
  const Vector at_origin = score + information_.times(removed);
  const Vector tied = sparse::product(penalty_, values - removed).head(size);
  Vector reduced = at_origin.head(size) - tied;
  sparse_at_origin_.resize(rest);
  if (rest > 0) {
    sparse_at_origin_ = factor_->solve(at_origin.tail(rest));
    dense::add_inner_product(information_.mixed, -sparse_at_origin_, reduced);
  }
  sweep_->set_score(reduced, origin_);
  const Vector penalised = dense::where_finite(ridges, reduced - ridges.cwiseProduct(origin_));
  marginal_.fit =
      dense::dot(at_origin.tail(rest), sparse_at_origin_) +
      dense::dot(penalised, sweep_->mean() - origin_) -
      dense::dot(origin_, tied + dense::where_finite(ridges, ridges.cwiseProduct(origin_)));
}

Vector Posterior::complete(const Vector& dense_values) const {
  Vector out = dense::stacked(dense_values, sparse_at_origin_);
  dense::add_product(regression_, origin_ - dense_values, out.tail(regression_.rows()));
  return out;
}

Blocks Posterior::covariance() const {
  Blocks out{sweep_->covariance(), {}, {}};
  out.mixed = -dense::product(regression_, out.dense);
  if (!factor_) return out;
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
