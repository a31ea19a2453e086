#include "likelihood/hessian.hpp"

namespace distboost {
namespace {

View copied(ConstView from, Table& to) {
  const View out = to.view().middle_rows(0, from.rows);
  copy(from, out);
  return out;
}

}  // namespace

RowHessians::RowHessians(const Likelihood& likelihood, Index most_rows)
    : likelihood_(likelihood),
      eta_(most_rows, likelihood.parameters()),
      cache_(most_rows, likelihood.cache_columns()),
      log_likelihood_(most_rows, 2),
      above_(most_rows, likelihood.parameters()),
      below_(most_rows, likelihood.parameters()) {}

void RowHessians::differentiate(const EvaluatedRows& rows, int k, const double* steps, View hessian,
                                View second) {
  const Index count = rows.eta.rows;
  const auto column = [&](int l) { return hessian.cols == rows.eta.cols ? l : packed(k, l); };
  copied(rows.cache, cache_);
  const ConstView above = scores_at(rows, k, steps, 1, above_);
  const ConstView below = second ? ConstView(scores_at(rows, k, steps, -1, below_)) : rows.score;
  double* inverse = log_likelihood_.col(1);
  for (Index i = 0; i < count; ++i) inverse[i] = 1 / steps[i];
  const double share = second ? 0.5 : 1;
  for (int l = 0; l < likelihood_.parameters(); ++l) {
    const double *up = above.col(l), *down = below.col(l), *centre = rows.score.col(l);
    double* out = hessian.col(column(l));
    for (Index i = 0; i < count; ++i) out[i] = (down[i] - up[i]) * share * inverse[i];
    if (!second) continue;
    out = second.col(l);
    for (Index i = 0; i < count; ++i) {
      out[i] = (up[i] + down[i] - 2 * centre[i]) * inverse[i] * inverse[i];
    }
  }
  // The score jumps to zero at a bound, so no difference may span one.
  const PredictorBounds& bounds = likelihood_.bounds(k);
  for (Index i = 0; i < count; ++i) {
    const double eta = rows.eta(i, k);
    if (bounds.lower <= eta - steps[i] && eta + steps[i] <= bounds.upper) continue;
    for (int l = 0; l < likelihood_.parameters(); ++l) {
      hessian(i, column(l)) = l == k ? rows.curvature(i, k) : 0;
      if (second) second(i, l) = 0;
    }
  }
}

View RowHessians::scores_at(const EvaluatedRows& rows, int k, const double* steps, double sign,
                            Table& out) {
  const Index count = rows.eta.rows;
  const View eta = copied(rows.eta, eta_), scores = out.view().middle_rows(0, count);
  for (Index i = 0; i < count; ++i) eta(i, k) += sign * steps[i];
  likelihood_.derivatives(rows.prepared, eta, k, cache_.view().middle_rows(0, count),
                          {log_likelihood_.col(0), scores, {}});
  return scores;
}

}  // namespace distboost
