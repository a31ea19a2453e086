// Penalised least squares on a basis.
#include <stdexcept>

#include "base/reducer.hpp"
#include "fit/learners/cone.hpp"
#include "fit/learners/degrees_of_freedom.hpp"
#include "fit/learners/sparse_smoother.hpp"
#include "fit/scan/rounded_basis.hpp"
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
  const VectorXd scale = dense::inverse_sqrt(VectorXd(a.diagonal()));
  a = dense::col_scaled(dense::row_scaled(scale, a), scale);
  MatrixXd whitening = dense::transpose(dense::inverse_root(a));
  if (whitening.size() == 0 || VectorXd(whitening.diagonal()).maxCoeff() >= 1e4) {
    const auto [values, vectors] = dense::spectrum(a);
    const Index rank = dense::count_above(values, kNegligible);
    whitening = dense::col_scaled(vectors.leftCols(rank), dense::inverse_sqrt(values));
  }
  return dense::row_scaled(scale, whitening);
}

MatrixXd own_gram(const Design& design, const Weights& weights) {
  const Index size = design.columns();
  MatrixXd sums(size, size);
  Reducer::sum_serially(
      weights.rows, kTileRows, sums.data(), sums.size(), [&](Index first, Index rows) {
        gram(design, design, weights.values + first, first, rows, {sums.data(), size, size, size});
      });
  return sums;
}

// The sums are B'u, then room for its solution.
class Penalised final : public Learner {
 public:
  Penalised(const PenalisedSpec& spec, const Weights& weights)
      : Learner(spec.design,
                {spec.design.columns(), 2 * spec.design.columns(), 0, bool(spec.constraint)}),
        basis_(spec.design) {
    MatrixXd gram = own_gram(basis_, weights);
    if (spec.transform) {
      const MatrixXd transform = dense::copy_of(spec.transform);
      gram = dense::inner_product(transform, dense::product(gram, transform));
    }
    if (!gram.allFinite()) throw std::overflow_error("a term's values are too large to square");
    if (basis_.columns() > kMostDenseColumns && !spec.transform && !spec.constraint) {
      sparse_.emplace(dense::view_of(gram), spec);
    } else {
      diagonalise(gram, spec);
    }
    if (!sparse_ && !cone_ && RoundedBasis::suits(basis_, weights.rows)) {
      const VectorXd scale = (2 - kept_.array()).sqrt();
      MatrixXd root = dense::row_scaled(scale, dense::transpose(directions_));
      traits_.scanner = &rounded_.emplace(basis_, weights, dense::view_of(root));
    }
    traits_.cost = basis_.all_rows().runs * (rounded_ ? 0.2 : 0.15 * basis_.all_rows().width);
  }

  void accumulate(const ScoreTile* const* tiles, int count, double* sums) const override {
    for (int k = 0; k < count; ++k) {
      basis_.cross(tiles[k]->values, tiles[k]->first, tiles[k]->rows, sums + k * traits_.sums);
    }
  }

  double fit(double* sums, double* coefficients) const override {
    if (sparse_) return sparse_->fit(sums, sums + basis_.columns(), coefficients);
    Eigen::Map<VectorXd> step(sums + basis_.columns(), directions_.cols());
    step.setZero();
    dense::add_inner_product(directions_, Eigen::Map<const VectorXd>(sums, directions_.rows()),
                             step);
    if (cone_) step = cone_->project(step);
    if (coefficients) {
      Eigen::Map<VectorXd> out(coefficients, directions_.rows());
      dense::add_product(directions_, step, out.setZero());
    }
    // A projection onto a cone is orthogonal to its residual, so this holds under constraints too.
    return (step.array().square() * (2 - kept_.array())).sum();
  }

  double scanned_gain(double* sums) const override {
    return rounded_ ? rounded_->gain(sums) : fit(sums, nullptr);
  }

 private:
  // Finds coordinates that make both the Gram matrix and the penalty diagonal.
  void diagonalise(const MatrixXd& gram, const PenalisedSpec& spec) {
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
          dense::spectrum(dense::inner_product(directions_, dense::product(gram, directions_)));
      directions_ = dense::product(directions_, vectors);
      share = values.unaryExpr([](double x) {
        return x < kNegligible ? 0 : x > 1 - kNegligible ? 1 : x;
      });
      lambda = choose_lambda(
          smoothness, dense::count_above(VectorXd(share), 1e-10), balance, [&](double candidate) {
            return (1 - (1 - share / (share + candidate / balance * (1 - share))).square()).sum();
          });
      lambda /= balance;
    }
    const VectorXd scale = dense::inverse_sqrt(VectorXd(share + lambda * (1 - share)));
    directions_ = dense::col_scaled(directions_, scale);
    kept_ = share * scale.array().square();
    if (spec.transform) directions_ = dense::product(dense::copy_of(spec.transform), directions_);
    if (spec.constraint)
      cone_.emplace(dense::product(dense::copy_of(spec.constraint), directions_));
  }

  const BasisDesign& basis_;
  // Scaled so that the penalised system is the identity and the Gram matrix is diag(kept_).
  MatrixXd directions_;
  VectorXd kept_;
  std::optional<Cone> cone_;
  // Replaces the above where finding those coordinates, at a cubic cost, would take long.
  std::optional<SparseSmoother> sparse_;
  std::optional<RoundedBasis> rounded_;
};

}  // namespace

std::unique_ptr<Learner> make_learner(const PenalisedSpec& spec, const Weights& weights) {
  return std::make_unique<Penalised>(spec, weights);
}

}  // namespace distboost
