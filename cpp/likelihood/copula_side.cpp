#include "likelihood/copula_side.hpp"

#include <stdexcept>

#include "simd/pack.hpp"

namespace distboost {
namespace {

using simd::Pack;

// Beside a callback margin, a native one still takes only a block at a time.
template <class Work>
void in_blocks(const Likelihood& margin, Index rows, Work work) {
  for_each_range(rows, margin.block_rows(rows), [&](Index first, Index count) {
    work([=](auto view) { return view.middle_rows(first, count); });
  });
}

}  // namespace

void CopulaSide::prepare(ConstView response, View prepared) const {
  const View own = prepared.middle_cols(first_.prepared, margin_->prepared_columns());
  in_blocks(*margin_, response.rows, [&](auto run) { margin_->prepare(run(response), run(own)); });
}

void CopulaSide::span(ConstView prepared, ConstView eta, const SideCache<double>& out) const {
  in_blocks(*margin_, eta.rows, [&](auto run) {
    const View table = run(out.table);
    margin_->span(run(prepared.middle_cols(first_.prepared, margin_->prepared_columns())),
                  run(eta.middle_cols(first_.predictor, margin_->parameters())),
                  {{out.own + (table.data - out.table.data), run(out.score), run(out.curvature)},
                   table.col(reflected_),
                   table.col(!reflected_),
                   run(out.lower_slope),
                   run(out.upper_slope)});
  });
  for (int j = 0; reflected_ && j < 2; ++j) {
    double* logits = out.table.col(j);
    for (Index i = 0; i < eta.rows; ++i) logits[i] = -logits[i];
  }
}

// The copula's part of a score has mean zero given this margin's observation, so it is
// uncorrelated with the margin's own part, and the two informations add.
void CopulaSide::write_scores(const SideCache<double>& kept, ConstView by_ends,
                              const RowDerivatives& out) const {
  const double *by_lower = by_ends.col(reflected_), *by_upper = by_ends.col(!reflected_);
  const double sign = reflected_ ? -1 : 1;
  for (int k = 0; k < margin_->parameters(); ++k) {
    const double *lower = kept.lower_slope.col(k), *upper = kept.upper_slope.col(k);
    const double *own_score = kept.score.col(k), *own_curvature = kept.curvature.col(k);
    double* score = out.score.col(first_.predictor + k);
    double* curvature = out.curvature ? out.curvature.col(first_.predictor + k) : nullptr;
    simd::for_each_pack(by_ends.rows, [=](auto at) {
      const Pack part = at.load(by_lower) * at.load(lower) + at.load(by_upper) * at.load(upper);
      at.store(score, fma(sign, part, at.load(own_score)));
      if (curvature) at.store(curvature, fma(part, part, at.load(own_curvature)));
    });
  }
}

std::vector<PredictorBounds> joined_bounds(
    const std::vector<std::shared_ptr<ObservedMargin>>& margins,
    const std::vector<PredictorBounds>& copula_bounds) {
  std::vector<PredictorBounds> bounds;
  for (const auto& margin : margins) {
    if (!margin || margin->response_columns() != margins[0]->response_columns()) {
      throw std::invalid_argument("a copula needs margins that read the same response");
    }
    for (int k = 0; k < margin->parameters(); ++k) bounds.push_back(margin->bounds(k));
  }
  bounds.insert(bounds.end(), copula_bounds.begin(), copula_bounds.end());
  return bounds;
}

void clamp_dependence(const Likelihood& likelihood, ConstView eta, View clamped) {
  for (Index k = 0, column = eta.cols - clamped.cols; k < clamped.cols; ++k, ++column) {
    const PredictorBounds limits = likelihood.bounds(column);
    simd::for_each_pack(eta.rows, [&](auto at) {
      at.store(clamped.col(k), simd::clamp(at.load(eta.col(column)), limits.lower, limits.upper));
    });
  }
}

void write_dependence_scores(ConstView eta, ConstView clamped, ConstView slopes,
                             const RowDerivatives& out) {
  for (Index k = 0, column = eta.cols - clamped.cols; k < clamped.cols; ++k, ++column) {
    simd::for_each_pack(eta.rows, [&](auto at) {
      const Pack score = at.load(slopes.col(k));
      const simd::Mask is_free = at.load(eta.col(column)) == at.load(clamped.col(k));
      at.store(out.score.col(column), select(is_free, score, 0.0));
      if (out.curvature) at.store(out.curvature.col(column), score * score);
    });
  }
}

}  // namespace distboost
