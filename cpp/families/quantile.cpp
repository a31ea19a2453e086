// Quantiles of any family, from its tails. Each lane searches on its own, and rests when done.
#include "families/frozen.hpp"

namespace distboost::families {
namespace {

// Newton's method on log(-log tail), which is nearly straight on the axis, inside a bracket.
Pack continuous_quantile(const Frozen& frozen, const LogTails<Pack>& target, Mask is_open) {
  constexpr int kNewtonSteps = 40, kMostSteps = 1200;
  const Mask use_lower = target.lower < target.upper;
  const Pack wanted = select(is_open, min(target.lower, target.upper), -1.0);
  Pack low = -kInfinity, high = kInfinity, x = 0.0;
  for (int steps = 0; steps < kMostSteps && any(is_open); ++steps) {
    const Frozen::Point point = frozen.at(frozen.response_at(x));
    const Pack tail = select(use_lower, point.tails.lower, point.tails.upper);
    const Pack miss = select(use_lower, 1.0, -1.0) * log(wanted / -abs(tail));
    low = select(miss < 0.0, x, low), high = select(miss < 0.0, high, x);
    const Pack step = select(miss == 0.0, 0.0,
                             miss * tail * exp(tail - point.log_density - frozen.log_stretch(x)));
    Mask is_done = (abs(miss) < 1e-9) & (abs(step) < 1e-6);
    const Pack reach = max(1.0, abs(x));
    Pack next = x + simd::clamp(step, -reach, reach);
    const Mask is_safe = (Pack(steps) < kNewtonSteps) & (low < next) & (next < high);
    replace(next, is_open & ~is_done & ~is_safe, [&] {
      const Mask is_wide = high - low == kInfinity;
      const Pack middle = 0.5 * (low + high);
      const Mask is_stuck = ~is_wide & ~is_done & ~is_safe &
                            ((middle == low) | (middle == high) |
                             (frozen.response_at(low) == frozen.response_at(high)));
      is_done = is_done | is_stuck;
      return select(is_wide, x + select(miss < 0.0, reach, -reach), select(is_stuck, high, middle));
    });
    x = select(is_open, next, x), is_open = is_open & ~is_done;
  }
  return frozen.response_at(select(is_open, high, x));
}

// Gallops from the centre until the count is bracketed, then bisects.
template <class Reached>
Pack least_count(Pack centre, Pack greatest, Mask is_open, Reached reached) {
  Pack low = -1.0, high = greatest, probe = floor(centre);
  for (Pack step = floor(0.7 * sqrt(centre) + kEpsilon * centre) + 1.0; any(is_open); step *= 2.0) {
    const Mask is_high = reached(probe);
    high = select(is_open & is_high, probe, high), low = select(is_open & ~is_high, probe, low);
    const Pack middle = floor(0.5 * (low + high));
    const Pack next = select(is_high, max(middle, high - step), min(middle, low + step));
    is_open = is_open & (low < next) & (next < high);
    probe = select(is_open, next, probe);
  }
  return high;
}

}  // namespace

Pack quantile(const Frozen& frozen, Pack probability, bool upper) {
  Pack result = select(probability == (upper ? 1 : 0), frozen.least(),
                       only(probability == (upper ? 0 : 1), frozen.greatest()));
  Mask is_open = (probability > 0.0) & (probability < 1.0);
  const auto settle = [&](Mask mask, Pack y) {
    result = select(is_open & mask, y, result), is_open = is_open & ~mask;
    return result;
  };
  // At a point mass, the rounded probability must find the y that it came from.
  const auto reached = [&](Pack y) {
    const LogTails<Pack> tails = frozen.at(y).tails;
    if (upper) return exp(tails.upper) <= probability * (1 + 8 * kEpsilon);
    return exp(tails.lower) >= probability * select(probability < 0.999, 1 - 8 * kEpsilon, 1.0);
  };
  const Support support = frozen.support();
  if (is_discrete(support)) {
    return settle(is_open,
                  least_count(frozen.response_at(0.0), frozen.greatest(), is_open, reached));
  }
  if (has_ends(support)) settle(reached(0.0), 0.0);
  if (support == Support::kClosedUnit) settle(~reached(1 - kEpsilon / 2), 1.0);
  const Pack inner = select(is_open, probability, 0.5);
  const LogTails<Pack> given{log(inner), log1p(-inner)}, target = upper ? given.mirrored() : given;
  if (const auto closed = frozen.closed_quantile(target)) settle(*closed == *closed, *closed);
  return any(is_open) ? settle(is_open, continuous_quantile(frozen, target, is_open)) : result;
}

}  // namespace distboost::families
