#include "fit/adaptive/risk.hpp"

#include "likelihood/robust.hpp"

namespace distboost::adaptive {
namespace {

// Scores and curvatures stop here, so that their sums stay within single precision.
constexpr double kLargestScore = 1e12, kLargestCurvature = 1e20;

}  // namespace

Risk::Risk(FitState& state, ConstView start, double floor, std::vector<double> units)
    : state_(state),
      start_(start),
      prepared_(state.evaluated({{0, state.rows(), 0}, 0}).prepared),
      floor_(floor),
      units_(std::move(units)),
      cache_(state.rows() * state.likelihood().cache_columns()),
      scratch_(takes_all_rows() ? 1 : state.pool().size(),
               Table(state.likelihood().block_rows(state.rows()), 1 + 3 * state.parameters())) {}

Loss& Risk::of(int k) {
  if (k != parameter_) moved_ = kAllMoved;
  parameter_ = k;
  return *this;
}

void Risk::keep(int k, const Column& fitted) {
  state_.move(
      k, [&](const RowBlock& block, View eta) { write_predictor(k, fitted, block, eta.col(k)); });
  if (k != parameter_) moved_ = kAllMoved;
}

double Risk::evaluate(const RowBlock& block, RowValues& values) {
  using simd::Pack;
  const Index count = state_.parameters(), cached = state_.likelihood().cache_columns();
  const View room = scratch_[block.thread].view().middle_rows(0, block.count);
  const View eta = room.middle_cols(1, count);
  const RowDerivatives out{room.data, room.middle_cols(1 + count, count),
                           room.middle_cols(1 + 2 * count, count)};
  for (int k = 0; k < count; ++k) {
    if (k != parameter_) std::copy_n(state_.eta().col(k) + block.first, block.count, eta.col(k));
  }
  write_predictor(parameter_, values.fitted, block, eta.col(parameter_));
  const View cache{cache_.data() + block.first * cached, block.count, cached, block.count};
  const Index next = block.first + block.count, ahead = std::min(kBlockRows, state_.rows() - next);
  for (int k = 0; k < count; ++k) {
    simd::prefetch<2>((k == parameter_ ? start_.col(k) : state_.eta().col(k)) + next,
                      ahead * sizeof(double));
  }
  state_.likelihood().derivatives(block.of(prepared_), eta, moved_, cache, out);
  simd::prefetch<2>(state_.weights().values + next, ahead * sizeof(double));
  for (Index j = 0; j < prepared_.cols; ++j)
    simd::prefetch<2>(prepared_.col(j) + next, ahead * sizeof(double));

  double *scores = out.score.col(parameter_), *curvatures = out.curvature.col(parameter_);
  const auto weigh = [=, unit = units_[parameter_]](auto at, Pack influence) {
    const auto scale = [&](double* column, Pack factor, double lower, double upper) {
      const Pack x = at.load(column) * factor;
      at.store(column, select(abs(x) < kFarthestShortfall, simd::clamp(x, lower, upper), 0.0));
    };
    scale(scores, influence * unit, -kLargestScore, kLargestScore);
    scale(curvatures, influence * (unit * unit), 0, kLargestCurvature);
  };
  const double risk = robust_risk(out.log_likelihood, state_.weights().values + block.first,
                                  block.count, floor_, weigh);
  std::copy_n(scores, block.count, &values.scores[block.first]);
  std::copy_n(curvatures, block.count, &values.curvatures[block.first]);
  return risk;
}

void Risk::write_predictor(int k, const Column& fitted, const RowRange& rows, double* out) const {
  const double unit = units_[k], *start = start_.col(k) + rows.first;
  const float* own = &fitted[rows.first];
  for (Index i = 0; i < rows.count; ++i) out[i] = start[i] + unit * own[i];
}

}  // namespace distboost::adaptive
