// Lawson and Hanson's non-negative least squares, on the multipliers of the constraints.
#include "fit/learners/cone.hpp"

#include <Eigen/Jacobi>
#include <utility>
#include <vector>

#include "math/dense.hpp"

namespace distboost {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

// The constraints that hold with equality, with a Cholesky factor of their Gram matrix.
class ActiveSet {
 public:
  explicit ActiveSet(const MatrixXd& gram) : gram_(gram), factor_(gram.rows(), gram.rows()) {}

  const std::vector<Index>& members() const { return members_; }

  // False if the constraint follows from those already in.
  bool add(Index constraint) {
    const Index size = members_.size();
    auto column = factor_.col(size);
    for (Index i = 0; i < size; ++i) {
      column[i] =
          (gram_(members_[i], constraint) - dense::dot(factor_.col(i).head(i), column.head(i))) /
          factor_(i, i);
    }
    const double left =
        gram_(constraint, constraint) - dense::dot(column.head(size), column.head(size));
    if (!(left > 1e-14)) return false;
    column[size] = std::sqrt(left);
    members_.push_back(constraint);
    return true;
  }

  void keep_positive(const VectorXd& multipliers) {
    for (Index place = members_.size(); place-- > 0;) {
      if (!(multipliers[members_[place]] > 0)) remove(place);
    }
  }

  // The multipliers that cancel `slack` on the members, and are zero elsewhere.
  VectorXd solve(const VectorXd& slack) const {
    const Index size = members_.size();
    VectorXd x(size), multipliers = VectorXd::Zero(slack.size());
    for (Index i = 0; i < size; ++i) {
      x[i] = (-slack[members_[i]] - dense::dot(factor_.col(i).head(i), x.head(i))) / factor_(i, i);
    }
    for (Index i = size; i-- > 0;) {
      multipliers[members_[i]] = x[i] / factor_(i, i);
      dense::add_multiple(factor_.col(i).head(i), -multipliers[members_[i]], x.head(i));
    }
    return multipliers;
  }

 private:
  // Closing the gap leaves one diagonal below the triangle, which rotations clear.
  void remove(Index place) {
    members_.erase(members_.begin() + place);
    const Index size = members_.size();
    for (Index j = place; j < size; ++j)
      factor_.col(j).head(j + 2) = factor_.col(j + 1).head(j + 2);
    for (Index j = place; j < size; ++j) {
      Eigen::JacobiRotation<double> rotation;
      rotation.makeGivens(factor_(j, j), factor_(j + 1, j));
      factor_.middleCols(j, size - j).applyOnTheLeft(j, j + 1, rotation.adjoint());
    }
  }

  const MatrixXd& gram_;
  MatrixXd factor_;
  std::vector<Index> members_;
};

// Goes towards the best multipliers of the active set, dropping each that reaches zero on the way.
void solve_feasible(ActiveSet& active, const VectorXd& slack, VectorXd& multipliers) {
  for (;;) {
    const VectorXd target = active.solve(slack);
    double length = 1;
    Index first_zero = -1;
    for (const Index j : active.members()) {
      if (target[j] >= 0) continue;
      const double reach = multipliers[j] / (multipliers[j] - target[j]);
      if (reach < length) length = reach, first_zero = j;
    }
    multipliers += length * (target - multipliers);
    if (first_zero < 0) return;
    multipliers[first_zero] = 0;
    active.keep_positive(multipliers);
  }
}

}  // namespace

Cone::Cone(MatrixXd constraints) : normals_(std::move(constraints)) {
  for (Index j = 0; j < normals_.rows(); ++j) normals_.row(j).normalize();
  gram_ = dense::outer_product(normals_, normals_);
}

VectorXd Cone::project(const VectorXd& point) const {
  const VectorXd slack = dense::product(normals_, point);
  const double tolerance = 1e-12 * point.norm();
  VectorXd multipliers = VectorXd::Zero(slack.size()), left = slack;
  ActiveSet active(gram_);
  for (Index round = 0; round < 10 * slack.size(); ++round) {
    Index worst;
    if (!(left.minCoeff(&worst) < -tolerance)) break;
    if (active.add(worst)) {
      solve_feasible(active, slack, multipliers);
      left = slack;
      dense::add_product(gram_, multipliers, left);
      for (const Index j : active.members()) left[j] = 0;
    }
    left[worst] = 0;
  }
  VectorXd out = point;
  dense::add_inner_product(normals_, multipliers, out);
  return out;
}

}  // namespace distboost
