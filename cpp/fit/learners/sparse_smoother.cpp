#include "fit/learners/sparse_smoother.hpp"

#include <Eigen/SparseCholesky>
#include <cmath>
#include <stdexcept>
#include <utility>
#include <vector>

namespace distboost {
namespace {

using Sparse = Eigen::SparseMatrix<double>;
// A power series in t, up to its cubic term.
using Series = Eigen::Vector4d;

// The matrix that multiplies a series by `s`.
Eigen::Matrix4d times(const Series& s) {
  Eigen::Matrix4d product = Eigen::Matrix4d::Zero();
  for (int k = 0; k < 4; ++k) product.col(k).tail(4 - k) = s.head(4 - k);
  return product;
}

Series reciprocal(const Series& s) {
  return times(s).triangularView<Eigen::Lower>().solve(Series::UnitX());
}

// G + lambda K, with a ridge just above rounding error: directions that neither the rows nor the
// penalty reach, such as an island without data, then stay at zero.
Sparse system(const Sparse& gram, const Sparse& penalty, double lambda) {
  const Eigen::VectorXd ridge = 1e-11 * gram.diagonal() + 1e-14 * lambda * penalty.diagonal();
  const Eigen::VectorXd positive = (ridge.array() > 0).select(ridge, 1);
  return gram + lambda * penalty + Sparse(positive.asDiagonal());
}

// The traces of S, S^2 and S^3 for S = A^-1 G, which are the coefficients of log det(A + tG).
// They come from eliminating A + tG as power series, in the places of A's Cholesky `factor`.
Eigen::Vector3d traces(const Sparse& a, const Sparse& gram, const Sparse& factor) {
  const Sparse by_row = factor.transpose();
  const int *starts = factor.outerIndexPtr(), *rows = factor.innerIndexPtr();
  std::vector<int> next(starts, starts + a.cols());
  std::vector<Series> entries(factor.nonZeros()), column(a.cols(), Series::Zero());
  std::vector<Series> inverse_pivots(a.cols());
  Eigen::Vector3d sums = Eigen::Vector3d::Zero();
  for (Index j = 0; j < a.cols(); ++j) {
    for (Sparse::InnerIterator it(a, j); it; ++it) column[it.row()][0] = it.value();
    for (Sparse::InnerIterator it(gram, j); it; ++it) column[it.row()][1] = it.value();
    for (Sparse::InnerIterator it(by_row, j); it.row() < j; ++it) {
      const Index k = it.row(), first = ++next[k], end = starts[k + 1];
      const Eigen::Matrix4d multiple = times(times(inverse_pivots[k]) * entries[first]);
      for (Index q = first; q < end; ++q) column[rows[q]].noalias() -= multiple * entries[q];
    }
    inverse_pivots[j] = reciprocal(column[j]);
    const Series r = column[j] / column[j][0];
    sums += Eigen::Vector3d(r[1], r[1] * r[1] - 2 * r[2],
                            r[1] * r[1] * r[1] - 3 * r[1] * r[2] + 3 * r[3]);
    for (Index q = starts[j]; q < starts[j + 1]; ++q) {
      entries[q] = std::exchange(column[rows[q]], Series::Zero());
    }
  }
  return sums;
}

// Newton's method for log df in log lambda, kept inside a bracket. Each try is a factorisation,
// which is too dear for the bisection of `choose_lambda`.
double lambda_for(double df, double balance, const Sparse& gram, const Sparse& penalty,
                  const Sparse& factor) {
  double low = -23, high = 32, at = 4;
  for (int attempt = 0; attempt < 50; ++attempt) {
    const Eigen::Vector3d s = traces(system(gram, penalty, balance * std::exp(at)), gram, factor);
    const double reached = 2 * s[0] - s[1], fall = 2 * (s[0] - 2 * s[1] + s[2]);
    const double step = std::log(reached / df) * reached / fall;
    if (std::abs(step) < 1e-4) return balance * std::exp(at + step);
    (reached > df ? low : high) = at;
    if (std::abs(reached - df) < 1e-8 * df || high - low < 1e-4) break;
    at = at + step > low && at + step < high ? at + step : (low + high) / 2;
  }
  return balance * std::exp(at);
}

}  // namespace

SparseSmoother::SparseSmoother(const Eigen::MatrixXd& dense_gram, const PenalisedSpec& spec) {
  const Index size = spec.design.columns();
  Sparse gram = dense_gram.sparseView();
  Sparse penalty = Eigen::Map<const Eigen::MatrixXd>(spec.penalty.data, size, size).sparseView();
  const double roughness = penalty.diagonal().sum();
  const double balance = roughness > 0 ? gram.diagonal().sum() / roughness : 0;

  // Factorising once gives the order of the columns and the places of the factor's non-zeros.
  const Eigen::SimplicialLLT<Sparse> trial(system(gram, penalty, balance));
  if (trial.info() != Eigen::Success) throw std::domain_error("a term's system has no solution");
  places_ = trial.permutationP().indices();
  for (Sparse* matrix : {&gram, &penalty}) {
    const Sparse reordered = trial.permutationP() * *matrix * trial.permutationPinv();
    *matrix = reordered.triangularView<Eigen::Lower>();
  }

  double lambda = spec.smoothness.lambda.value_or(0);
  if (!spec.smoothness.lambda && spec.smoothness.df && balance > 0) {
    lambda = lambda_for(*spec.smoothness.df, balance, gram, penalty, trial.matrixL());
  }
  const Eigen::SimplicialLLT<Sparse, Eigen::Lower, Eigen::NaturalOrdering<int>> cholesky(
      system(gram, penalty, lambda));
  if (cholesky.info() != Eigen::Success) throw std::domain_error("a term's system has no solution");
  factor_ = cholesky.matrixL();
  penalty_ = lambda * penalty;
}

double SparseSmoother::fit(const double* cross, double* scratch, double* coefficients) const {
  Eigen::Map<Eigen::VectorXd> step(scratch, places_.size());
  for (Index j = 0; j < step.size(); ++j) step[places_[j]] = cross[j];
  factor_.triangularView<Eigen::Lower>().solveInPlace(step);
  // The fall in the sum of squares is b'(G + lambda K)b + b'(lambda K)b.
  double gain = step.squaredNorm();
  factor_.transpose().triangularView<Eigen::Upper>().solveInPlace(step);
  for (Index j = 0; j < step.size(); ++j) {
    for (Sparse::InnerIterator it(penalty_, j); it; ++it) {
      gain += (it.row() == j ? 1 : 2) * it.value() * step[it.row()] * step[j];
    }
    if (coefficients) coefficients[j] = step[places_[j]];
  }
  return gain;
}

}  // namespace distboost
