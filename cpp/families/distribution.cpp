#include "families/distribution.hpp"

#include <algorithm>

namespace distboost::families {

double Distribution::greatest(const double* p) const {
  if (support_ == Support::kTrials) return p[parameters_];
  return support_ == Support::kUnit || support_ == Support::kClosedUnit ? 1 : kInfinity;
}

double Distribution::log_density(const double* p, double y) const {
  const bool has_ends =
      is_discrete() || support_ == Support::kNonNegative || support_ == Support::kClosedUnit;
  const bool inside = has_ends ? least() <= y && y <= greatest(p) : least() < y && y < greatest(p);
  if (!inside || y == kInfinity || (is_discrete() && y != std::floor(y))) return -kInfinity;
  // Far out, inf - inf stands for a density that has underflowed even in logs.
  const double result = inner_log_density(p, y);
  return std::isnan(result) ? -kInfinity : result;
}

LogTails<double> Distribution::log_tails(const double* p, double y) const {
  const bool open =
      support_ == Support::kReal || support_ == Support::kPositive || support_ == Support::kUnit;
  if (y < least() || (open && y == least())) return {-kInfinity, 0};
  if (y >= greatest(p)) return {0, -kInfinity};
  return inner_log_tails(p, is_discrete() ? std::floor(y) : y);
}

Axis::Axis(const Distribution& distribution, const double* p) : centre_(p[0]) {
  const bool real = distribution.support() == Support::kReal;
  map_ = real ? Map::kSinh : distribution.greatest(p) == 1 ? Map::kExpit : Map::kExp;
  log_scale_ = real ? p[1] : 0;
}

double Axis::response(double x) const {
  if (map_ == Map::kSinh) return centre_ + exp(log_scale_) * std::sinh(x);
  return map_ == Map::kExp ? exp(centre_ + x) : expit(centre_ + x);
}

double Axis::position(double y) const {
  if (map_ == Map::kSinh) return std::asinh((y - centre_) * exp(-log_scale_));
  return log(y) - (map_ == Map::kExp ? 0 : log1p(-y)) - centre_;
}

double Axis::log_stretch(double x) const {
  if (map_ == Map::kSinh) return log_scale_ + abs(x) + softplus(-2 * abs(x)) - kLog2;
  const double t = centre_ + x;
  return map_ == Map::kExp ? t : -abs(t) - 2 * softplus(-abs(t));
}

namespace {

// Newton's method on log(-log tail), which is nearly straight on the axis, inside a bracket.
double continuous_quantile(const Distribution& distribution, const double* p,
                           const LogTails<double>& target) {
  constexpr int kNewtonSteps = 40, kMostSteps = 1200;
  const Axis axis(distribution, p);
  const bool use_lower = target.lower < target.upper;
  const double wanted = use_lower ? target.lower : target.upper;
  double low = -kInfinity, high = kInfinity, x = 0;
  for (int steps = 0; steps < kMostSteps; ++steps) {
    const double y = axis.response(x);
    const LogTails<double> tails = distribution.log_tails(p, y);
    const double tail = use_lower ? tails.lower : tails.upper;
    const double miss = (use_lower ? 1 : -1) * log(wanted / -abs(tail));
    if (miss == 0) return y;
    (miss < 0 ? low : high) = x;
    const double step =
        miss * tail * exp(tail - distribution.log_density(p, y) - axis.log_stretch(x));
    if (abs(miss) < 1e-9 && abs(step) < 1e-6) return axis.response(x + step);
    const double reach = std::max(1.0, abs(x));
    const double next = x + std::clamp(step, -reach, reach);
    if (steps < kNewtonSteps && low < next && next < high) {
      x = next;
    } else if (high - low == kInfinity) {
      x += miss < 0 ? reach : -reach;
    } else {
      x = 0.5 * (low + high);
      if (x == low || x == high || axis.response(low) == axis.response(high)) break;
    }
  }
  return axis.response(high);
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

double quantile(const Distribution& distribution, const double* p, double probability, bool upper) {
  if (probability < 0 || probability > 1) return kNaN;
  if (probability == (upper ? 1 : 0)) return distribution.least();
  if (probability == (upper ? 0 : 1)) return distribution.greatest(p);
  // At a point mass, the rounded probability must find the y that it came from.
  const auto reached = [&](double y) {
    const LogTails<double> tails = distribution.log_tails(p, y);
    return upper ? exp(tails.upper) <= probability * (1 + 8 * kEpsilon)
                 : exp(tails.lower) >= probability * (1 - 8 * kEpsilon * (probability < 0.999));
  };
  const Support support = distribution.support();
  if (distribution.is_discrete()) {
    const double greatest = distribution.greatest(p);
    return least_count(support == Support::kTrials ? greatest * expit(p[0]) : exp(p[0]), greatest,
                       reached);
  }
  if ((support == Support::kNonNegative || support == Support::kClosedUnit) && reached(0)) return 0;
  if (support == Support::kClosedUnit && !reached(1 - kEpsilon / 2)) return 1;
  const LogTails<double> given{log(probability), log1p(-probability)};
  const LogTails<double> target = upper ? given.mirrored() : given;
  if (const auto closed = distribution.closed_quantile(p, target)) return *closed;
  return continuous_quantile(distribution, p, target);
}

}  // namespace distboost::families
