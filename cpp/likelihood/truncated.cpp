#include "likelihood/truncated.hpp"

#include <stdexcept>

#include "base/scratch.hpp"
#include "likelihood/margin.hpp"

namespace distboost {
namespace {

// Beyond this, the difference of two log-likelihoods is mostly their rounding.
constexpr double kLeastWindow = -1e12;

template <class T>
MatrixView<T> from_column(MatrixView<T> view, Index first) {
  return view.middle_cols(first, view.cols - first);
}

double conditional(double seen, double window) {
  return window < kLeastWindow ? kImpossibleRow : seen - window;
}

}  // namespace

TruncatedLikelihood::TruncatedLikelihood(std::shared_ptr<const Likelihood> seen,
                                         std::shared_ptr<const Likelihood> window)
    : Likelihood(bounds_of(*seen)), seen_(std::move(seen)), window_(std::move(window)) {
  if (window_->parameters() != parameters() || window_->response_columns() != response_columns()) {
    throw std::invalid_argument("the window must have the likelihood's parameters and response");
  }
}

void TruncatedLikelihood::prepare(ConstView response, View prepared) const {
  seen_->prepare(response, prepared.middle_cols(0, seen_->prepared_columns()));
  window_->prepare(response, from_column(prepared, seen_->prepared_columns()));
}

// What a family knows of its information does not hold in a window, so the score is squared.
void TruncatedLikelihood::derivatives(ConstView prepared, ConstView eta, int moved, View cache,
                                      const RowDerivatives& out) const {
  const int split = seen_->prepared_columns(), cached = seen_->cache_columns();
  Scratch scratch;
  const RowDerivatives window{scratch.take(eta.rows, 1).data, scratch.take(eta.rows, eta.cols), {}};
  seen_->derivatives(prepared.middle_cols(0, split), eta, moved, cache.middle_cols(0, cached),
                     {out.log_likelihood, out.score, {}});
  window_->derivatives(from_column(prepared, split), eta, moved, from_column(cache, cached),
                       window);
  for (Index i = 0; i < eta.rows; ++i) {
    out.log_likelihood[i] = conditional(out.log_likelihood[i], window.log_likelihood[i]);
  }
  for (Index k = 0; k < eta.cols; ++k) {
    double* score = out.score.col(k);
    for (Index i = 0; i < eta.rows; ++i) score[i] -= window.score(i, k);
    for (Index i = 0; out.curvature && i < eta.rows; ++i) out.curvature(i, k) = score[i] * score[i];
  }
}

void TruncatedLikelihood::log_likelihood(ConstView prepared, ConstView eta, int moved,
                                         ConstView cache, double* out) const {
  const int split = seen_->prepared_columns(), cached = seen_->cache_columns();
  Scratch scratch;
  double* window = scratch.take(eta.rows, 1).data;
  seen_->log_likelihood(prepared.middle_cols(0, split), eta, moved, cache.middle_cols(0, cached),
                        out);
  window_->log_likelihood(from_column(prepared, split), eta, moved, from_column(cache, cached),
                          window);
  for (Index i = 0; i < eta.rows; ++i) out[i] = conditional(out[i], window[i]);
}

}  // namespace distboost
