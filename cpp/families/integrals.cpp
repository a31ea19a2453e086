// The CRPS of any family, for those with no closed form. The lanes hold the nodes of one row.
#include <algorithm>
#include <vector>

#include "families/frozen.hpp"

namespace distboost::families {
namespace {

// Where a continuous distribution lies on its axis.
struct Bulk {
  double middle;
  double width;
  double spread;  // In the response's units.

  Bulk(const Frozen& frozen, double low, double high) : spread(high - low) {
    const double from = frozen.position_of(low)[0], to = frozen.position_of(high)[0];
    const bool resolved = std::isfinite(to - from) && to > from;
    middle = resolved ? (from + to) / 2 : 0;
    width = resolved ? 1.5 * (to - from) : 1;
  }
};

// Integrates over the whole axis in pieces, each away from the bulk. They end at the centre, where
// a density may have a cusp, at the ends of the support, and at y, where the integrand jumps.
double continuous_crps(const Frozen& frozen, const Bulk& bulk, double y) {
  const double cut = frozen.position_of(y)[0];
  Integral integral(bulk.width, 0.2 * bulk.spread, 1e-6);
  std::vector<double> ends = {-kInfinity, 0, cut, kInfinity};
  if (abs(bulk.middle) > bulk.width) ends.push_back(bulk.middle);
  for (const Pack end : {frozen.least(), frozen.greatest()}) {
    const double position = frozen.position_of(end)[0];
    if (std::isfinite(position)) ends.push_back(position);
  }
  std::sort(ends.begin(), ends.end());
  // The finite pieces come first, so that the tails' errors are judged against most of the total.
  for (const bool outer : {false, true}) {
    for (std::size_t i = 1; i < ends.size(); ++i) {
      double from = ends[i - 1], to = ends[i];
      if (from == to || std::isinf(to - from) != outer) continue;
      const bool below = to <= cut;
      if (abs(to - bulk.middle) < abs(from - bulk.middle)) std::swap(from, to);
      const auto squared_tail = [&frozen, below](Pack x) {
        const LogTails<Pack> tails = frozen.at(frozen.response_at(x)).tails;
        return exp(2.0 * (below ? tails.lower : tails.upper) + frozen.log_stretch(x));
      };
      integral.add(at_nodes(squared_tail), from, to);
    }
  }
  return integral.total();
}

// A count below which no mass matters.
double first_count(const Frozen& frozen, double centre, double log_zero) {
  const double negligible = log(1e-12 / (centre + 1));
  if (log_zero > negligible) return 0;
  for (double step = std::floor(sqrt(centre)) + 1; step < centre; step *= 2) {
    if (frozen.log_density(centre - step)[0] < negligible) return centre - step;
  }
  return 0;
}

// One walk up the mass function gives the cdf at every node, and with it the sum of squares.
double discrete_crps(const Frozen& frozen, double centre, double log_zero, double y) {
  const double whole = std::floor(y), greatest = frozen.greatest()[0];
  CountWalk walk(at_nodes([&](Pack k) { return exp(frozen.evaluate(k, 0).log_density.value); }),
                 first_count(frozen, centre, log_zero), 1);
  const double above_zero = -expm1(log_zero);
  double score = std::max(walk.position() - y, 0.0), cdf = 0;
  while (walk.position() < greatest) {
    const double first = walk.position();
    // The share of each unit interval of this panel that lies below y.
    const double below = first < whole ? 1 : first == whole ? y - whole : 0;
    const double last = first < whole ? whole - 1 : below > 0 ? whole : greatest - 1;
    const CountPanel panel = walk.next(last, 0.1 * above_zero);
    for (int i = 0; i < panel.nodes; ++i) {
      const double reached = cdf + panel.running(i);
      score += panel.weight(i) * (below * square(reached) + (1 - below) * square(1 - reached));
    }
    cdf += panel.sum;
    const double level = panel.mass[panel.nodes - 1] * walk.position();
    if (first > centre && !(level > 1e-10 * above_zero)) break;
  }
  return score + std::max(y - walk.position(), 0.0);
}

}  // namespace

Pack crps(const Frozen& frozen, Pack y) {
  const bool counts = is_discrete(frozen.support());
  // The centre and the mass at zero, or the quartiles.
  const Pack first = counts ? floor(frozen.response_at(0.0)) : quantile(frozen, 0.25, false);
  const Pack second = counts ? frozen.log_density(0.0) : quantile(frozen, 0.25, true);
  return each_lane([&](Index i) {
    if (std::isnan(y[i])) return kNaN;
    const Frozen row = frozen.of_lane(i);
    if (counts) return discrete_crps(row, first[i], second[i], y[i]);
    return continuous_crps(row, Bulk(row, first[i], second[i]), y[i]);
  });
}

}  // namespace distboost::families
