#include "fit/joint/ridge.hpp"

#include <algorithm>
#include <cmath>

namespace distboost::joint {
namespace {

// All on the scale of the log ridge.
constexpr double kGridSpacing = 1.5;
constexpr double kDifference = 0.1;
constexpr double kLongestStep = 2.5;
constexpr int kMostRidgeSteps = 12;

}  // namespace

Marginal marginal_at(const dense::Tridiagonal& form, double ridge) {
  Marginal out;
  const double inverse = 1 / ridge;
  const bool is_diagonal = form.off_diagonal.size() == 0;
  double determinant = 1, inverse_pivot = 0, solved = 0;
  for (Index i = 0; i < form.diagonal.size(); ++i) {
    const double off = i == 0 || is_diagonal ? 0 : form.off_diagonal[i - 1];
    const double multiplier = is_diagonal ? 0 : off * inverse_pivot;
    // Only rounding can make the information negative.
    const double pivot = ridge + std::max(form.diagonal[i] - multiplier * off, 0.0);
    inverse_pivot = 1 / pivot;
    solved = form.vector[i] - multiplier * solved;
    out.fit += solved * solved * inverse_pivot;
    determinant *= pivot * inverse;
    if (determinant < 1e200) continue;
    out.complexity += std::log(determinant);
    determinant = 1;
  }
  out.complexity += std::log(determinant);
  return out;
}

RidgeRange::RidgeRange(double information)
    : lower(std::log(information) - 27), upper(std::log(information) + 10) {}

Optimum climb(const Profile& profile, double dispersion, double log_ridge,
              const RidgeRange& range) {
  const auto at = [&](double x) {
    x = std::clamp(x, range.lower, range.upper);
    return Optimum{x, profile(x).evidence(dispersion)};
  };
  Optimum best = at(log_ridge);
  for (int round = 0; round < kMostRidgeSteps; ++round) {
    const double above = profile(best.log_ridge + kDifference).evidence(dispersion);
    const double below = profile(best.log_ridge - kDifference).evidence(dispersion);
    const double slope = (above - below) / (2 * kDifference);
    const double curvature = (2 * best.evidence - above - below) / (kDifference * kDifference);
    double step = slope / std::max({curvature, std::abs(slope) / kLongestStep, 1e-300});
    if (std::abs(step) < kDifference && best.log_ridge + step < range.upper) {
      return {best.log_ridge + step, best.evidence + slope * step / 2};
    }
    Optimum next = at(best.log_ridge + step);
    if (next.evidence < best.evidence) next = at(best.log_ridge + step / 3);
    if (!(next.evidence > best.evidence)) break;
    best = next;
  }
  return best;
}

Optimum best_ridge(const dense::Tridiagonal& form, double dispersion, const RidgeRange& range,
                   bool refine) {
  const Profile profile = [&](double x) { return marginal_at(form, std::exp(x)); };
  if (form.diagonal.size() == 1) {
    const double information = form.diagonal[0];
    const double excess = form.vector[0] * form.vector[0] / dispersion - information;
    const bool pays = information > 0 && excess > 0;
    double x = pays ? 2 * std::log(information) - std::log(excess) : range.upper;
    x = std::clamp(x, range.lower, range.upper);
    return {x, profile(x).evidence(dispersion)};
  }
  Optimum best{range.upper, profile(range.upper).evidence(dispersion)};
  // Nothing is gained once the complexity alone exceeds the whole fit.
  const double most_fit = profile(range.lower).fit / dispersion;
  for (double x = range.upper - 5 * kGridSpacing; x > range.lower; x -= kGridSpacing) {
    const Marginal marginal = profile(x);
    if (marginal.evidence(dispersion) > best.evidence) best = {x, marginal.evidence(dispersion)};
    if (most_fit - marginal.complexity < 2 * best.evidence) break;
  }
  return refine && best.log_ridge < range.upper ? climb(profile, dispersion, best.log_ridge, range)
                                                : best;
}

double ridge_for_edf(const Profile& profile, double edf, double log_ridge,
                     const RidgeRange& range) {
  double lower = range.lower, upper = range.upper, x = std::clamp(log_ridge, lower, upper);
  if (!(edf > 0)) return upper;
  for (int round = 0; round < 4 * kMostRidgeSteps && upper - lower > 1e-3; ++round) {
    // The edf is minus the slope of the complexity in the log ridge.
    const double above = profile(x + kDifference).complexity, here = profile(x).complexity;
    const double below = profile(x - kDifference).complexity;
    const double excess = (below - above) / (2 * kDifference) - edf;
    if (std::abs(excess) < 1e-4 * edf) break;
    (excess > 0 ? lower : upper) = x;
    x += excess * kDifference * kDifference / (above + below - 2 * here);
    if (!(lower < x && x < upper)) x = (lower + upper) / 2;
  }
  return x;
}

}  // namespace distboost::joint
