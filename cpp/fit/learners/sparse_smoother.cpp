#include "fit/learners/sparse_smoother.hpp"

#include <array>
#include <cmath>
#include <stdexcept>
#include <utility>
#include <vector>

namespace distboost {
namespace {

using Sparse = sparse::Matrix;
// A power series in t, up to its cubic term.
using Series = std::array<double, 4>;

Series times(const Series& a, const Series& b) {
  return {a[0] * b[0], a[0] * b[1] + a[1] * b[0], a[0] * b[2] + a[1] * b[1] + a[2] * b[0],
          a[0] * b[3] + a[1] * b[2] + a[2] * b[1] + a[3] * b[0]};
}

Series reciprocal(const Series& s) {
  Series out{1 / s[0]};
  for (int k = 1; k < 4; ++k) out[k] = -times(s, out)[k] / s[0];
  return out;
}

// G + lambda K, with a ridge just above rounding error: directions that neither the rows nor the
// penalty reach, such as an island without data, then stay at zero.
Sparse system(const Sparse& gram, const Sparse& penalty, double lambda) {
  sparse::Entries ridges;
  for (Index j = 0; j < gram.cols(); ++j) {
    const double ridge = 1e-11 * gram.coeff(j, j) + 1e-14 * lambda * penalty.coeff(j, j);
    ridges.emplace_back(j, j, ridge > 0 ? ridge : 1);
  }
  return sparse::sum(sparse::sum(gram, penalty, lambda),
                     sparse::from_entries(gram.rows(), gram.cols(), ridges));
}

sparse::Cholesky factor_of(const Sparse& a) {
  sparse::Cholesky factor(a);
  if (!factor.is_positive) throw std::domain_error("a term's system has no solution");
  return factor;
}

// The traces of S, S^2 and S^3 for S = A^-1 G, which are the coefficients of log det(A + tG).
// They come from eliminating A + tG as power series, in the places of A's `lower` Cholesky factor.
std::array<double, 3> traces(const Sparse& a, const Sparse& gram, const Sparse& lower) {
  const Sparse by_row = sparse::transpose(lower);
  const int *starts = lower.outerIndexPtr(), *rows = lower.innerIndexPtr();
  std::vector<int> next(starts, starts + a.cols());
  std::vector<Series> entries(lower.nonZeros()), column(a.cols()), inverse_pivots(a.cols());
  std::array<double, 3> sums{};
  for (Index j = 0; j < a.cols(); ++j) {
    for (Sparse::InnerIterator it(a, j); it; ++it) column[it.row()][0] = it.value();
    for (Sparse::InnerIterator it(gram, j); it; ++it) column[it.row()][1] = it.value();
    for (Sparse::InnerIterator it(by_row, j); it; ++it) {
      const Index k = it.row(), first = next[k]++, end = starts[k + 1];
      const Series multiple = times(inverse_pivots[k], entries[first]);
      for (Index q = first; q < end; ++q) {
        const Series product = times(multiple, entries[q]);
        for (int c = 0; c < 4; ++c) column[rows[q]][c] -= product[c];
      }
    }
    inverse_pivots[j] = reciprocal(column[j]);
    const Series r = times(column[j], {inverse_pivots[j][0]});
    sums[0] += r[1];
    sums[1] += r[1] * r[1] - 2 * r[2];
    sums[2] += r[1] * r[1] * r[1] - 3 * r[1] * r[2] + 3 * r[3];
    for (Index q = starts[j]; q < starts[j + 1]; ++q) {
      entries[q] = std::exchange(column[rows[q]], Series{});
    }
  }
  return sums;
}

// Newton's method for log df in log lambda, kept inside a bracket. Each try is a factorisation,
// which is too dear for the bisection of `choose_lambda`.
double lambda_for(double df, double balance, const Sparse& gram, const Sparse& penalty,
                  const Sparse& lower) {
  double low = -23, high = 32, at = 4;
  for (int attempt = 0; attempt < 50; ++attempt) {
    const auto s = traces(system(gram, penalty, balance * std::exp(at)), gram, lower);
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

SparseSmoother::SparseSmoother(ConstView dense_gram, const PenalisedSpec& spec) {
  Sparse gram = sparse::from_dense(dense_gram), penalty = sparse::from_dense(spec.penalty);
  const double roughness = sparse::diagonal(penalty).sum();
  const double balance = roughness > 0 ? sparse::diagonal(gram).sum() / roughness : 0;
  places_ = sparse::elimination_order(system(gram, penalty, balance));
  for (Sparse* matrix : {&gram, &penalty})
    *matrix = sparse::rearranged(*matrix, places_, gram.cols());

  double lambda = spec.smoothness.lambda.value_or(0);
  if (!spec.smoothness.lambda && spec.smoothness.df && balance > 0) {
    const Sparse lower = factor_of(system(gram, penalty, balance)).lower;
    lambda = lambda_for(*spec.smoothness.df, balance, gram, penalty, lower);
  }
  factor_ = factor_of(system(gram, penalty, lambda));
  penalty_ = sparse::sum(Sparse(gram.rows(), gram.cols()), penalty, lambda);
}

double SparseSmoother::fit(const double* cross, double* step, double* coefficients) const {
  const Index size = places_.size();
  for (Index j = 0; j < size; ++j) step[places_[j]] = cross[j];
  factor_->solve_lower(step);
  // The fall in the sum of squares is b'(G + lambda K)b + b'(lambda K)b.
  double gain = 0;
  for (Index j = 0; j < size; ++j) {
    const double solved = step[j] / factor_->pivots[j];
    gain += step[j] * solved;
    step[j] = solved;
  }
  factor_->solve_upper(step);
  sparse::for_each_entry(penalty_,
                         [&](Index i, Index j, double k) { gain += k * step[i] * step[j]; });
  for (Index j = 0; coefficients && j < size; ++j) coefficients[j] = step[places_[j]];
  return gain;
}

}  // namespace distboost
