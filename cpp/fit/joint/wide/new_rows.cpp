#include "fit/joint/wide/new_rows.hpp"

#include <algorithm>
#include <cmath>

namespace distboost::joint {
namespace {

using dense::Matrix, dense::Vector;

constexpr int kMostScaleSteps = 50;
constexpr double kScaleTolerance = 1e-3;

// A row that is left out moves against its score, times the variance that it then has.
Matrix steps_when_left_out(const WideRidges& wide, Rows& rows) {
  const FitState& state = rows.state();
  const Index size = rows.size();
  const double* weights = state.weights().values;
  Matrix spreads = Matrix::Zero(size, state.parameters()), pulls = spreads;
  for (int k = 0; k < state.parameters(); ++k) {
    if (!wide.has(k)) continue;
    const Vector information = information_of(rows, k, k);
    for (Index i = 0; i < size; ++i) {
      // One of a row's copies is left out, or the whole row.
      const double part = 1 / std::max(wide.copies().of_rows[i], 1.0);
      const double variance = rows.variances()(i, k) / wide.absorption().inflation(k);
      spreads(i, k) = std::sqrt(variance / std::max(1 - part * variance * information[i], 1e-3));
      if (weights[i] > 0) pulls(i, k) = spreads(i, k) * part * weights[i] * state.score()(i, k);
    }
  }
  Matrix steps = dense::product(pulls, wide.coupling());
  for (int k = 0; k < state.parameters(); ++k) {
    const double most = state.likelihood().bounds(k).max_step;
    for (Index i = 0; i < size; ++i) {
      const double step = -spreads(i, k) * steps(i, k);
      steps(i, k) = std::isfinite(step) ? std::clamp(step, -most, most) : 0;
    }
  }
  return steps;
}

void shift(FitState& state, const Matrix& steps, double times) {
  state.move(kAllMoved, [&](const RowBlock& block, View eta) {
    for (Index k = 0; k < eta.cols; ++k) {
      for (Index i = 0; i < block.count; ++i) eta(i, k) += times * steps(block.first + i, k);
    }
  });
}

}  // namespace

Refit refit_for_new_rows(const WideRidges& wide, Quadratic& quadratic, Rows& rows,
                         Products& products) {
  const WorkingSet& set = quadratic.set();
  Refit out{Vector::Zero(set.size()), {}, {}};
  std::vector<Index> places;
  set.for_each_component([&](const Effect& effect, const Component& own) {
    if (rows.locations()[effect.parameter] || !own.is_in() || effect.spec->constraint) return;
    for (Index j = 0; j < own.range.size; ++j) places.push_back(own.range.first + j);
  });
  if (places.empty()) return out;
  const Matrix steps = steps_when_left_out(wide, rows);
  const Vector ridges = dense::rows_at(quadratic.ridges(), places);
  const Vector values = dense::rows_at(set.values(), places);
  shift(rows.state(), steps, 1);
  rows.set_free(~rows.locations() & rows.free());
  for (int round = 0; round < kMostScaleSteps && std::isfinite(rows.state().risk()); ++round) {
    rows.linearise(Information::kWorking);
    rows.update_scores();
    products.forget();
    products.arrange(set.layout());
    quadratic.project();
    Matrix precision = dense::block_at(quadratic.information().dense, places, places);
    precision.diagonal() += ridges;
    const Matrix covariance = dense::inverse(precision);
    if (covariance.size() == 0) break;
    out.places = places, out.covariance = covariance;
    const Vector pull = dense::rows_at(quadratic.score(), places) -
                        dense::row_scaled(ridges, values + dense::rows_at(out.change, places));
    const Vector step = dense::product(out.covariance, pull);
    if (step.dot(pull) < 2 * kScaleTolerance) break;
    Vector change = Vector::Zero(set.size() + set.layout().sparse_columns());
    dense::set_block_at(step, places, {0}, change);
    quadratic.set_direction(change);
    const double penalty = dense::dot(step, dense::row_scaled(ridges, step));
    const double share = rows.step({std::max(step.dot(pull) - penalty, 0.0), penalty}, false);
    if (share == 0) break;
    out.change += share * change.head(set.size());
  }
  out.risk = rows.state().risk();
  shift(rows.state(), steps, -1);
  return out;
}

}  // namespace distboost::joint
