#include "likelihood/constrained.hpp"

#include <algorithm>

#include "base/scratch.hpp"

namespace distboost {

// The penalty's curvature, over that of a typical row.
constexpr double kStiffness = 1e6;

ConstrainedLikelihood::ConstrainedLikelihood(std::shared_ptr<const Likelihood> clamped,
                                             std::vector<PredictorBounds> bounds)
    : Likelihood(std::move(bounds)), clamped_(std::move(clamped)) {}

bool ConstrainedLikelihood::is_within(ConstView eta) const {
  for (int k = 0; k < parameters(); ++k) {
    const auto is_beyond = [own = bounds(k)](double x) { return own.information_beyond(x) > 0; };
    if (std::any_of(eta.col(k), eta.col(k) + eta.rows, is_beyond)) return false;
  }
  return true;
}

void ConstrainedLikelihood::derivatives(ConstView prepared, ConstView eta, int moved, View cache,
                                        const RowDerivatives& out) const {
  if (is_within(eta)) return clamped_->derivatives(prepared, eta, moved, cache, out);
  Scratch scratch;
  const View nearest = scratch.take(eta.rows, eta.cols);
  for (int k = 0; k < parameters(); ++k) {
    const PredictorBounds& own = bounds(k);
    std::transform(eta.col(k), eta.col(k) + eta.rows, nearest.col(k),
                   [&](double x) { return own.constrained(x); });
  }
  clamped_->derivatives(prepared, nearest, moved, cache, out);
  for (int k = 0; k < parameters(); ++k) {
    for (Index i = 0; i < eta.rows; ++i) {
      const double stiffness = kStiffness * bounds(k).information_beyond(eta(i, k));
      if (stiffness == 0) continue;
      const double excess = eta(i, k) - nearest(i, k);
      out.log_likelihood[i] += excess * (out.score(i, k) - stiffness * excess / 2);
      out.score(i, k) -= stiffness * excess;
      if (out.curvature) out.curvature(i, k) = stiffness;
    }
  }
}

void ConstrainedLikelihood::log_likelihood(ConstView prepared, ConstView eta, int moved,
                                           ConstView cache, double* out) const {
  if (is_within(eta)) return clamped_->log_likelihood(prepared, eta, moved, cache, out);
  Scratch scratch;
  derivatives(prepared, eta, kAllMoved, scratch.take(eta.rows, cache_columns()),
              {out, scratch.take(eta.rows, eta.cols), {}});
}

}  // namespace distboost
