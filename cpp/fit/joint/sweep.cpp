#include "fit/joint/sweep.hpp"

#include <cmath>
#include <utility>

namespace distboost::joint {
namespace {

using dense::Matrix, dense::Vector;

// Wide enough for the products to run at full speed.
constexpr Index kPanel = 32;

Matrix checked_inverse_root(const Matrix& positive) {
  Matrix root = dense::inverse_root(positive);
  if (root.size() == 0) throw NotPositive{};
  return root;
}

}  // namespace

Sweep::Sweep(Matrix information, Vector ridges)
    : lower_(std::move(information)),
      ridges_(std::move(ridges)),
      vector_(Vector::Zero(ridges_.size())) {
  for (Range range; range.first < ridges_.size(); range.first += std::max<Index>(range.size, 1)) {
    for (range.size = 0; range.size < kPanel && range.first + range.size < ridges_.size() &&
                         is_in(range.first + range.size);) {
      ++range.size;
    }
    if (range.size == 0) continue;
    Matrix penalised = block(range);
    penalised.diagonal() += ridges_.segment(range.first, range.size);
    pivot(range, penalised, -1, true);
  }
}

void Sweep::set_score(const Vector& score, const Vector& at) {
  Vector penalised = Vector::Zero(score.size());
  for (Index i = 0; i < score.size(); ++i) {
    if (is_in(i)) penalised[i] = score[i] - ridges_[i] * at[i];
  }
  vector_ = dense::symmetric_product(lower_, penalised);
  for (Index i = 0; i < score.size(); ++i) vector_[i] = (is_in(i) ? at[i] : score[i]) - vector_[i];
}

Vector Sweep::mean() const { return dense::where_finite(ridges_, vector_); }

Matrix Sweep::covariance() const {
  Matrix out = covariance({0, ridges_.size()});
  for (Index i = 0; i < ridges_.size(); ++i) {
    if (is_in(i)) continue;
    out.row(i).setZero();
    out.col(i).setZero();
  }
  return out;
}

std::pair<Matrix, Vector> Sweep::after_others(Range range) const {
  const Vector own = vector_.segment(range.first, range.size);
  if (!is_in(range.first)) return {block(range), own};
  const Matrix root = checked_inverse_root(covariance(range));
  Matrix precision = dense::inner_product(root, root);
  Vector score = dense::product(precision, own);
  precision.diagonal().array() -= ridges_[range.first];
  return {std::move(precision), std::move(score)};
}

dense::Tridiagonal Sweep::adjusted(Range range) const {
  const auto [information, score] = after_others(range);
  return dense::tridiagonal(information, score);
}

Matrix Sweep::regression(Range range) const {
  Matrix out = -columns(range);
  if (is_in(range.first)) {
    const Matrix root = checked_inverse_root(covariance(range));
    out = dense::product(dense::outer_product(out, root), root);
  }
  for (Index i = 0; i < ridges_.size(); ++i) {
    if (!is_in(i)) out.row(i).setZero();
  }
  out.middleRows(range.first, range.size).setIdentity();
  return out;
}

void Sweep::set_ridge(Range range, double ridge) {
  const double old = ridges_[range.first];
  if (ridge == old) return;
  const Matrix identity = Matrix::Identity(range.size, range.size);
  if (std::isinf(old)) {
    pivot(range, block(range) + ridge * identity, -1, true);
  } else if (std::isinf(ridge)) {
    pivot(range, covariance(range), 1, true);
    lower_.diagonal().segment(range.first, range.size).array() -= old;
  } else {
    const double sign = ridge > old ? 1 : -1;
    pivot(range, sign * (covariance(range) + identity / (ridge - old)), sign, false);
  }
  ridges_.segment(range.first, range.size).setConstant(ridge);
}

Matrix Sweep::block(Range range) const {
  return lower_.block(range.first, range.first, range.size, range.size)
      .selfadjointView<Eigen::Lower>();
}

Matrix Sweep::columns(Range range) const {
  Matrix out = lower_.middleCols(range.first, range.size);
  out.topRows(range.first) =
      dense::transpose(lower_.block(range.first, 0, range.size, range.first));
  out.middleRows(range.first, range.size) = block(range);
  return out;
}

// Adds sign * C P^-1 C' for the columns C and the `positive` P. With `exchanges`, the coefficients
// also change sides.
void Sweep::pivot(Range range, const Matrix& positive, double sign, bool exchanges) {
  const auto [first, size] = range;
  const Matrix root = checked_inverse_root(positive);
  const Matrix scaled = dense::outer_product(columns(range), root);
  const Vector own = dense::product(root, vector_.segment(first, size));
  dense::add_square(scaled, sign, lower_);
  dense::add_product(scaled, sign * own, vector_);
  if (!exchanges) return;
  const Matrix solved = dense::product(scaled, root);
  const Index below = lower_.rows() - first - size;
  lower_.block(first, 0, size, first) = dense::transpose(solved.topRows(first));
  lower_.block(first + size, first, below, size) = solved.bottomRows(below);
  lower_.block(first, first, size, size) = sign * dense::inner_product(root, root);
  vector_.segment(first, size) = dense::inner_product(root, own);
  log_determinant_ -= 2 * root.diagonal().array().log().sum();
}

}  // namespace distboost::joint
