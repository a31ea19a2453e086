#include "fit/state.hpp"

#include <algorithm>
#include <numeric>

#include "simd/weighted.hpp"

namespace distboost {

FitState::FitState(const Likelihood& likelihood, const Sample& sample, ConstView eta, bool newton,
                   ThreadPool& pool)
    : likelihood_(likelihood),
      sample_(sample),
      newton_(newton),
      pool_(pool),
      block_rows_(likelihood.is_callback() ? std::max<Index>(rows(), 1) : kBlockRows),
      total_weight_(std::accumulate(sample.weights, sample.weights + rows(), 0.0)),
      prepared_(rows(), likelihood.prepared_columns()),
      eta_(rows(), parameters()),
      score_(rows(), parameters()),
      curvature_(rows(), newton ? parameters() : 0),
      cache_(rows() * likelihood.cache_columns()),
      scratch_(pool.size(), Table(block_rows_, parameters() + 1)),
      block_totals_((rows() + block_rows_ - 1) / block_rows_) {
  move(kAllMoved, [&](const RowBlock& block, View own) {
    likelihood.prepare(sample.response.middle_rows(block.first, block.rows),
                       prepared_.view().middle_rows(block.first, block.rows));
    for (int k = 0; k < parameters(); ++k) {
      std::copy_n(eta.col(k) + block.first, block.rows, own.col(k));
    }
  });
}

double FitState::trial_risk(const RowBlock& block, int parameter, const double* direction,
                            double length) {
  const View trial =
      scratch_[block.thread].view().middle_rows(0, block.rows).middle_cols(0, parameters());
  for (int k = 0; k < parameters(); ++k) {
    std::copy_n(eta_.col(k) + block.first, block.rows, trial.col(k));
  }
  double* moved = trial.col(parameter);
  for (Index i = 0; i < block.rows; ++i) moved[i] += length * direction[i];
  double* log_likelihood = scratch_[block.thread].col(parameters());
  likelihood_.log_likelihood(prepared_.view().middle_rows(block.first, block.rows), trial,
                             parameter, cache(block), log_likelihood);
  return -weighted_sum(weights() + block.first, log_likelihood, block.rows);
}

// A block's many columns lie together, so that the processor sees one stream.
View FitState::cache(const RowBlock& block) {
  const Index columns = likelihood_.cache_columns();
  return {cache_.data() + block.first * columns, block.rows, columns, block.rows};
}

void FitState::evaluate(const RowBlock& block, int moved) {
  const auto part = [&](Table& table) { return table.view().middle_rows(block.first, block.rows); };
  const RowDerivatives out{scratch_[block.thread].col(parameters()), part(score_),
                           newton_ ? part(curvature_) : View{}};
  likelihood_.derivatives(part(prepared_), part(eta_), moved, cache(block), out);

  const auto total = [&](const double* values) {
    return weighted_sum(weights() + block.first, values, block.rows);
  };
  Totals& totals = block_totals_[block.index];
  totals.risk = -total(out.log_likelihood);
  if (sample_.held_out) {
    totals.held_out_risk =
        -weighted_sum(sample_.held_out + block.first, out.log_likelihood, block.rows);
  }
  for (int k = 0; newton_ && k < parameters(); ++k) {
    totals.score[k] = total(out.score.col(k));
    totals.curvature[k] = total(out.curvature.col(k));
    if (moved == kAllMoved || moved == k) totals.predictor[k] = total(eta_.col(k) + block.first);
  }
}

void FitState::add_up() {
  totals_ = {};
  for (const Totals& block : block_totals_) {
    totals_.risk += block.risk;
    totals_.held_out_risk += block.held_out_risk;
    for (int k = 0; newton_ && k < parameters(); ++k) {
      totals_.score[k] += block.score[k];
      totals_.curvature[k] += block.curvature[k];
      totals_.predictor[k] += block.predictor[k];
    }
  }
}

}  // namespace distboost
