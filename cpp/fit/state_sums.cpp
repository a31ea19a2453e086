// The kernels of FitState: its weighted sums over a block of rows.
#include "fit/state.hpp"
#include "likelihood/robust.hpp"
#include "simd/sums.hpp"

namespace distboost {

double FitState::held_out_risk(const double* weights, double* log_likelihood, Index rows) const {
  for (Index i = 0; i < rows && std::isfinite(held_out_floor_); ++i) {
    log_likelihood[i] = std::max(log_likelihood[i], held_out_floor_);
  }
  return -weighted_sum(weights, log_likelihood, rows);
}

double FitState::trial_risk(const RowBlock& block, int parameter, const double* direction,
                            double length) {
  const View room = scratch(block, 1 + parameters()), trial = room.middle_cols(1, parameters());
  copy(block.of(eta()), trial);
  double* moved = trial.col(parameter);
  for (Index i = 0; i < block.count; ++i) moved[i] += length * direction[i];
  likelihood_.log_likelihood(block.of(prepared_->view()), trial, parameter, cache(block),
                             room.data);
  return -weighted_sum(weights_.values + block.first, room.data, block.count);
}

double FitState::batch_risk(const RowRanges& rows, FunctionRef<void(const RowRange&, View)> write,
                            double floor, View scores, View curvature) {
  const Index k = parameters(), cached = likelihood_.cache_columns();
  const RowRanges blocks = cut(rows, likelihood_.block_rows(row_count(rows)));
  double risk;
  sum_blocks(blocks, row_cost(), &risk, 1, [&](const RowBlock& block, double* part) {
    const View room = scratch(block, 1 + 3 * k + cached), eta = room.middle_cols(1, k);
    const RowDerivatives out{room.data, room.middle_cols(1 + k, k), room.middle_cols(1 + 2 * k, k)};
    const ConstView prepared = block.of(prepared_->view());
    write(block, eta);
    if (scores) {
      likelihood_.derivatives(prepared, eta, kAllMoved, room.middle_cols(1 + 3 * k, cached), out);
    } else {
      likelihood_.log_likelihood(prepared, eta, kAllMoved, {}, out.log_likelihood);
    }
    const auto weigh = [=](auto at, simd::Pack influence) {
      const auto put = [&](const double* from, double* to) {
        const simd::Pack product = influence * at.load(from);
        at.store(to + block.offset, select(abs(product) < kFarthestShortfall, product, 0.0));
      };
      for (Index j = 0; j < scores.cols; ++j) put(out.score.col(j), scores.col(j));
      if (scores) put(out.curvature.col(scores.cols - 1), curvature.data);
    };
    *part =
        robust_risk(out.log_likelihood, weights_.values + block.first, block.count, floor, weigh);
  });
  return risk;
}

// `part` gets the two risks, then each parameter's score, curvature and predictor.
void FitState::evaluate(const RowBlock& block, int moved, double* part) {
  if (keep_ == Keep::kPredictors) return;
  const RowDerivatives out{scratch(block, 1).data, block.of(score_.view()),
                           keep_ == Keep::kCurvatures ? block.of(curvature_.view()) : View{}};
  likelihood_.derivatives(block.of(prepared_->view()), block.of(eta()), moved, cache(block), out);

  const auto total = [&](const double* values) {
    return weighted_sum(weights_.values + block.first, values, block.count);
  };
  part[0] = -total(out.log_likelihood);
  if (held_out_) part[1] = held_out_risk(held_out_ + block.first, out.log_likelihood, block.count);
  for (int k = 0; out.curvature && k < parameters(); ++k) {
    part[2 + 3 * k] = total(out.score.col(k));
    part[3 + 3 * k] = total(out.curvature.col(k));
    if (moved == kAllMoved || moved == k) part[4 + 3 * k] = total(eta_.col(k) + block.first);
  }
}

}  // namespace distboost
