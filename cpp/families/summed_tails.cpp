// The tails of counts whose cdf has no closed form. The lanes hold the nodes of one row.
#include "families/frozen.hpp"

namespace distboost::families {
namespace {

struct SummedTail {
  double log = 0;
  double slope[kMostArguments] = {};
};

// The log of the mass from `first` to `last`, in either direction, until no more of it counts.
SummedTail mass_between(const Frozen& row, int slopes, double first, double last) {
  SummedTail tail;
  const Derived at_first = row.evaluate(first, slopes ? +kSlopes : 0).log_density;
  const double unit = tail.log = at_first.value[0];
  if (!(unit > -1e15)) {
    for (int k = 0; k < slopes; ++k) tail.slope[k] = at_first.slope[k][0];
    return tail;
  }
  const int direction = last < first ? -1 : 1;
  CountWalk walk(at_nodes([&](Pack k) { return exp(row.evaluate(k, 0).log_density.value - unit); }),
                 first, direction);
  double total = 0;
  while (direction * (last - walk.position()) >= 0) {
    const CountPanel panel = walk.next(last, total);
    total += panel.sum;
    for (Index node = 0; slopes && node < panel.nodes; node += simd::kLanes) {
      const auto is_node = [&](Index i) { return node + i < panel.nodes; };
      const Pack counts = each_lane([&](Index i) { return panel.position(node + i * is_node(i)); });
      const Pack masses = each_lane(
          [&](Index i) { return is_node(i) ? panel.weight(node + i) * panel.mass[node + i] : 0; });
      const Derived own = row.evaluate(counts, kSlopes).log_density;
      for (int k = 0; k < slopes; ++k) tail.slope[k] += sum(masses * own.slope[k]);
    }
    if (!(panel.mass[panel.nodes - 1] * (abs(walk.position()) + 1) > 1e-16 * total)) break;
  }
  tail.log += log(total);
  for (double& slope : tail.slope) slope /= total;
  return tail;
}

}  // namespace

void Distribution::sum_tails(const Pack* p, Pack y, unsigned wanted, Evaluation& out) const {
  // A tail of at least 0.001 is exact enough as a complement.
  constexpr double kNearOne = -1e-3;
  const Pack known = wanted & kTails ? out.tails.lower : out.place.value;
  const Mask is_left =
      ~(known == known) & (y < (support == Support::kTrials ? p[parameters] : kInfinity));
  if (!any(is_left)) return;
  const Frozen frozen(*this, p);
  const int slopes = wanted & kSlopes ? parameters : 0;
  const Pack left = select(is_left, 1.0, 0.0), centre = frozen.response_at(0.0);
  SummedTail tails[simd::kLanes];
  const Mask is_lower =
      0.0 < each_lane([&](Index i) {
        if (left[i] == 0) return false;
        const Frozen row = frozen.of_lane(i);
        const auto tail = [&](bool lower) {
          return mass_between(row, slopes, y[i] + !lower, lower ? 0 : row.greatest()[0]);
        };
        const bool lower = y[i] < centre[i];
        if ((tails[i] = tail(lower)).log < kNearOne) return lower;
        tails[i] = tail(!lower);
        return !lower;
      });
  const Pack tail = each_lane([&](Index i) { return tails[i].log; });
  if (wanted & kTails) out.tails = select(is_left, from_tail(is_lower, tail), out.tails);
  if (!(wanted & kPlace)) return;
  const Sloped other = sloped::log_complement(tail);
  const Pack sign = select(is_lower, 1.0, -1.0);
  out.place.value = select(is_left, sign * (tail - other.value), out.place.value);
  for (int k = 0; k < slopes; ++k) {
    const Pack slope = each_lane([&](Index i) { return tails[i].slope[k]; });
    out.place.slope[k] = select(is_left, sign * (1.0 - other.slope) * slope, out.place.slope[k]);
  }
}

}  // namespace distboost::families
