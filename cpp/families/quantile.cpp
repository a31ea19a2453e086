// Quantiles of any family, from its tails.
#include <algorithm>

#include "families/distribution.hpp"

namespace distboost::families {
namespace {

// Newton's method on log(-log tail), which is nearly straight on the axis, inside a bracket.
double continuous_quantile(const Frozen& frozen, const LogTails<double>& target) {
  constexpr int kNewtonSteps = 40, kMostSteps = 1200;
  const bool use_lower = target.lower < target.upper;
  const double wanted = use_lower ? target.lower : target.upper;
  double low = -kInfinity, high = kInfinity, x = 0;
  for (int steps = 0; steps < kMostSteps; ++steps) {
    const double y = frozen.response_at(x);
    const LogTails<double> tails = frozen.log_tails(y);
    const double tail = use_lower ? tails.lower : tails.upper;
    const double miss = (use_lower ? 1 : -1) * log(wanted / -abs(tail));
    if (miss == 0) return y;
    (miss < 0 ? low : high) = x;
    const double step = miss * tail * exp(tail - frozen.log_density(y) - frozen.log_stretch(x));
    if (abs(miss) < 1e-9 && abs(step) < 1e-6) return frozen.response_at(x + step);
    const double reach = std::max(1.0, abs(x));
    const double next = x + std::clamp(step, -reach, reach);
    if (steps < kNewtonSteps && low < next && next < high) {
      x = next;
    } else if (high - low == kInfinity) {
      x += miss < 0 ? reach : -reach;
    } else {
      x = 0.5 * (low + high);
      if (x == low || x == high || frozen.response_at(low) == frozen.response_at(high)) break;
    }
  }
  return frozen.response_at(high);
}

// Gallops from the centre until the count is bracketed, then bisects.
template <class Reached>
double least_count(double centre, double greatest, Reached reached) {
  double low = -1, high = std::floor(centre), step = std::floor(0.7 * sqrt(centre)) + 1;
  if (reached(high)) {
    for (; high - step >= 0 && reached(high - step); step *= 2) high -= step;
    low = std::max(high - step, low);
  } else {
    for (low = high; low + step < greatest && !reached(low + step); step *= 2) low += step;
    high = std::min(low + step, greatest);
  }
  for (;;) {
    const double middle = std::floor(0.5 * (low + high));
    if (!(low < middle && middle < high)) return high;
    (reached(middle) ? high : low) = middle;
  }
}

}  // namespace

double quantile(const Frozen& frozen, double probability, bool upper) {
  if (probability < 0 || probability > 1) return kNaN;
  if (probability == (upper ? 1 : 0)) return frozen.least();
  if (probability == (upper ? 0 : 1)) return frozen.greatest();
  // At a point mass, the rounded probability must find the y that it came from.
  const auto reached = [&](double y) {
    const LogTails<double> tails = frozen.log_tails(y);
    return upper ? exp(tails.upper) <= probability * (1 + 8 * kEpsilon)
                 : exp(tails.lower) >= probability * (1 - 8 * kEpsilon * (probability < 0.999));
  };
  const Support support = frozen.support();
  if (is_discrete(support)) return least_count(frozen.response_at(0), frozen.greatest(), reached);
  if (has_ends(support) && reached(0)) return 0;
  if (support == Support::kClosedUnit && !reached(1 - kEpsilon / 2)) return 1;
  const LogTails<double> given{log(probability), log1p(-probability)};
  const LogTails<double> target = upper ? given.mirrored() : given;
  if (const auto closed = frozen.closed_quantile(target)) return *closed;
  return continuous_quantile(frozen, target);
}

}  // namespace distboost::families
