#include "fit/joint/wide/variance.hpp"

#include <algorithm>
#include <cmath>

namespace distboost::joint {
namespace {

using dense::Vector;

// The degrees of freedom lie between this number and this share of the rows. A fit that
// interpolates predicts no better, and leaves nothing to tell a scale by.
constexpr double kLeastEdf = 1e-3, kMostShare = 0.8;
// As a share of the largest eigenvalue.
constexpr double kLeastRatio = 1e-10;
constexpr double kVarianceSpacing = 0.5;
// Of the variance in one step, as a factor.
constexpr double kMostVarianceChange = 10;

double ratio_for_edf(const WideDesign& design, double edf) {
  const double trace = design.counts.dot(design.values);
  double lower = std::log(kLeastRatio * design.values.maxCoeff()), upper = std::log(trace / edf);
  while (upper - lower > 1e-6) {
    const double middle = (lower + upper) / 2;
    const Vector shares = design.values.array() / (design.values.array() + std::exp(middle));
    (design.counts.dot(shares) > edf ? lower : upper) = middle;
  }
  return std::exp(lower);
}

double least_ratio(const WideDesign& design, const Residuals& residuals) {
  return ratio_for_edf(design, std::max(kMostShare * (residuals.rows - residuals.used), 1.0));
}

double most_ratio(const WideDesign& design) { return design.counts.dot(design.values) / kLeastEdf; }

double rest_squares(const WideDesign& design, const Vector& x) {
  return dense::dot(x.tail(design.rest_columns), x.tail(design.rest_columns));
}

// What the likelihood ratio is expected to be if these ratios of signal to noise are true.
double expected_evidence(const Vector& signals, const Vector& counts, double rows) {
  const double complexity = counts.dot(Vector(signals.array().log1p()));
  return (rows * std::log1p(counts.dot(signals) / rows) - complexity) / 2;
}

}  // namespace

double offer(WideEffect& effect, const Vector& sums, const Residuals& residuals) {
  const WideDesign& design = *effect.design;
  const double rows = residuals.rows, least = least_ratio(design, residuals);
  const Index rank = design.rank();
  // The share of the residuals' squares that the basis explains, at a ratio.
  const auto explained = [&](double ratio) {
    double total = 0;
    for (Index j = 0; j < rank; ++j) total += sums[j] * sums[j] / (design.values[j] + ratio);
    return total / residuals.squares;
  };
  double best = most_ratio(design);
  effect.evidence = 0;
  const auto consider = [&](double ratio, double evidence) {
    if (evidence > effect.evidence) best = ratio, effect.evidence = evidence;
  };
  for (double ratio = best; ratio > least; ratio *= std::exp(-kVarianceSpacing)) {
    double complexity = 0;
    for (Index j = 0; j < rank; ++j) complexity += std::log1p(design.values[j] / ratio);
    consider(ratio,
             (-(rows - 1) * std::log1p(-std::min(explained(ratio), 1 - 1e-12)) - complexity) / 2);
  }
  if (const Index nodes = design.nodes(); nodes > 0) {
    // The method of moments, as Haseman and Elston's regression has it.
    const double trace = design.rest_moment(1), left = rows - rank - 1;
    const double noise = (1 - explained(0)) / left;
    const double excess = rest_squares(design, sums) / residuals.squares / noise;
    const double spread = design.rest_moment(2) - trace * trace / left;
    if (excess > trace && spread > 0) {
      const double ratio = std::max(spread / (excess - trace), least);
      consider(ratio, expected_evidence(design.values.tail(nodes) / ratio,
                                        design.counts.tail(nodes), left));
    }
  }
  if (effect.lambda) return std::max(*effect.lambda, kLeastRatio * design.values.maxCoeff());
  return effect.df ? ratio_for_edf(design, *effect.df) : best;
}

double evidence_at_optimum(const WideEffect& effect, const Vector& mode, double rows) {
  const WideDesign& design = *effect.design;
  const Vector signals = (effect.ridge * effect.variances.array()).inverse() - 1;
  const double expected = expected_evidence(signals, design.counts, rows);
  // A leading direction, such as ancestry, can hold far more of the signal than one variance
  // would give it. At the optimum the mode's squares sum to the degrees of freedom, in their unit.
  const double squares = mode.squaredNorm(), planned = design.counts.dot(signals);
  if (!(squares > 0)) return expected;
  double found = 0;
  for (Index j = 0; j < design.rank(); ++j) found += mode[j] * mode[j] * (signals[j] + 1);
  if (const double edf = design.rest_sum(effect.shares()); edf > 0) {
    found += rest_squares(design, mode) * design.rest_sum(signals) / edf;
  }
  found *= effect.edf() / squares;
  return expected + rows * std::log((rows + std::max(found, planned)) / (rows + planned)) / 2;
}

double tune(WideEffect& effect, double squares, const Residuals& residuals, double least_gain) {
  const WideDesign& design = *effect.design;
  const double rows = residuals.rows,
               edf = std::max(effect.edf() - effect.overlap, 1e-3 * effect.edf());
  const double left = rows - effect.absorbed - residuals.used + effect.overlap;
  const double whole = design.counts.dot(effect.shares().cwiseAbs2());
  const double like_noise = std::min(effect.edf() * effect.edf() / rows / whole, 1 - 1e-4);
  double dispersion = residuals.squares / (effect.information * std::max(left, 1.0));
  // Curved scores come out too small at the mode. That counts only as far as the effect is like
  // noise, where the least error in the noise's variance would be a gross one in the effect's.
  if (dispersion < 1) dispersion = residuals.of_location ? std::pow(dispersion, like_noise) : 1;
  // Twice the slope and the information in the log of the variance.
  const double slope = (effect.ridge * squares / dispersion - edf) * (1 - edf / rows);
  const double information = whole * (1 - like_noise);
  if (!std::isfinite(slope / information)) return 0;
  // The expected information can be less than half of the observed, and the steps would swing.
  const double damping = slope * effect.last_change < 0 ? std::max(effect.damping / 2, 0.25)
                                                        : std::min(1.5 * effect.damping, 1.0);
  const double factor =
      std::clamp(1 + damping * slope / information, 1 / kMostVarianceChange, kMostVarianceChange);
  const double ratio =
      std::max(std::min(effect.ratio / factor, most_ratio(design)), least_ratio(design, residuals));
  const double change = effect.ratio / ratio - 1;
  // A variance that grows from next to nothing gains little at first.
  const double gain =
      std::abs(slope * (factor == kMostVarianceChange ? slope / information : change)) / 4;
  if (gain <= least_gain || std::abs(change) < 1e-4) return 0;
  effect.ratio = ratio, effect.last_change = change, effect.damping = damping;
  return gain;
}

}  // namespace distboost::joint
