#include "fit/learners/smoother.hpp"

#include <stdexcept>

#include "fit/learners/degrees_of_freedom.hpp"
#include "math/dense.hpp"

namespace distboost {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

// Directions that hold less than this share of the data and the penalty are not identified.
constexpr double kNegligible = 1e-12;
constexpr Index kMostDenseColumns = 150;

// V with V' A V = I, spanning all directions in which A is not zero.
MatrixXd whiten(MatrixXd a) {
  const VectorXd scale =
      a.diagonal().unaryExpr([](double x) { return x > 0 ? 1 / std::sqrt(x) : 0; });
  a = (scale.asDiagonal() * a * scale.asDiagonal()).eval();
  MatrixXd whitening = dense::inverse_root(a).transpose();
  if (whitening.size() == 0 || whitening.diagonal().maxCoeff() >= 1e4) {
    const auto [values, vectors] = dense::spectrum(a);
    const Index rank = (values.array() > kNegligible).count();
    whitening = vectors.leftCols(rank) * values.head(rank).cwiseSqrt().cwiseInverse().asDiagonal();
  }
  return scale.asDiagonal() * whitening;
}

}  // namespace

Smoother::Smoother(MatrixXd gram, const PenalisedSpec& spec) {
  if (spec.transform) {
    const MatrixXd transform = dense::copy_of(spec.transform);
    gram = transform.transpose() * (gram * transform).eval();
  }
  if (!gram.allFinite()) throw std::overflow_error("a term's values are too large to square");
  if (spec.design.columns() > kMostDenseColumns && !spec.transform && !spec.constraint) {
    sparse_.emplace(gram, spec);
    return;
  }
  const MatrixXd penalty = dense::copy_of(spec.penalty);
  const Smoothness& smoothness = spec.smoothness;
  const bool penalised = smoothness.lambda.value_or(smoothness.df.value_or(0)) > 0;
  const double balance = penalised && penalty.trace() > 0 ? gram.trace() / penalty.trace() : 0;
  directions_ = whiten(gram + balance * penalty);

  // The data's share of each direction; the rest is the balanced penalty's.
  Eigen::ArrayXd share = Eigen::ArrayXd::Ones(directions_.cols());
  double lambda = 0;
  if (balance > 0 && share.size() > 0) {
    const auto [values, vectors] =
        dense::spectrum(directions_.transpose() * (gram * directions_).eval());
    directions_ = (directions_ * vectors).eval();
    share = values.unaryExpr([](double x) {
      return x < kNegligible ? 0 : x > 1 - kNegligible ? 1 : x;
    });
    lambda = choose_lambda(smoothness, (share > 1e-10).count(), balance, [&](double candidate) {
      return (1 - (1 - share / (share + candidate / balance * (1 - share))).square()).sum();
    });
    lambda /= balance;
  }
  const VectorXd scale = (share + lambda * (1 - share)).unaryExpr([](double x) {
    return x > 0 ? 1 / std::sqrt(x) : 0;
  });
  directions_ *= scale.asDiagonal();
  kept_ = share * scale.array().square();
  if (spec.transform) directions_ = (dense::copy_of(spec.transform) * directions_).eval();
  if (spec.constraint) cone_.emplace(dense::copy_of(spec.constraint) * directions_);
}

double Smoother::fit(const double* cross, double* scratch, double* coefficients) const {
  if (sparse_) return sparse_->fit(cross, scratch, coefficients);
  Eigen::Map<VectorXd> step(scratch, directions_.cols());
  step.noalias() = directions_.transpose() * Eigen::Map<const VectorXd>(cross, directions_.rows());
  if (cone_) step = cone_->project(step);
  if (coefficients) {
    Eigen::Map<VectorXd>(coefficients, directions_.rows()).noalias() = directions_ * step;
  }
  // A projection onto a cone is orthogonal to its residual, so this holds under constraints too.
  return (step.array().square() * (2 - kept_.array())).sum();
}

std::optional<MatrixXd> Smoother::root() const {
  if (sparse_) return {};
  return MatrixXd((2 - kept_.array()).sqrt().matrix().asDiagonal() * directions_.transpose());
}

}  // namespace distboost
