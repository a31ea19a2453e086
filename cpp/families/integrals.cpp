// The CRPS of any family, for those with no closed form.
#include <algorithm>
#include <vector>

#include "families/distribution.hpp"
#include "math/panels.hpp"

namespace distboost::families {
namespace {

// Where a continuous distribution lies on its axis.
struct Bulk {
  double middle;
  double width;
  double spread;  // In the response's units.

  explicit Bulk(const Frozen& frozen) {
    const double low = quantile(frozen, 0.25, false), high = quantile(frozen, 0.25, true);
    const double from = frozen.position_of(low), to = frozen.position_of(high);
    const bool resolved = std::isfinite(to - from) && to > from;
    middle = resolved ? (from + to) / 2 : 0;
    width = resolved ? 1.5 * (to - from) : 1;
    spread = high - low;
  }
};

// Integrates over the whole axis in pieces, each away from the bulk. They end at the centre, where
// a density may have a cusp, at the ends of the support, and at y, where the integrand jumps.
double continuous_crps(const Frozen& frozen, double y) {
  const Bulk bulk(frozen);
  const double cut = frozen.position_of(y);
  Integral integral(bulk.width, 0.2 * bulk.spread, 1e-6);
  std::vector<double> ends = {-kInfinity, 0, cut, kInfinity};
  if (abs(bulk.middle) > bulk.width) ends.push_back(bulk.middle);
  for (const double end : {frozen.least(), frozen.greatest()}) {
    if (std::isfinite(frozen.position_of(end))) ends.push_back(frozen.position_of(end));
  }
  std::sort(ends.begin(), ends.end());
  // The finite pieces come first, so that the tails' errors are judged against most of the total.
  for (const bool outer : {false, true}) {
    for (std::size_t i = 1; i < ends.size(); ++i) {
      double from = ends[i - 1], to = ends[i];
      if (from == to || std::isinf(to - from) != outer) continue;
      const bool below = to <= cut;
      if (abs(to - bulk.middle) < abs(from - bulk.middle)) std::swap(from, to);
      const auto squared_tail = [&](double x) {
        const LogTails<double> tails = frozen.log_tails(frozen.response_at(x));
        return exp(2 * (below ? tails.lower : tails.upper) + frozen.log_stretch(x));
      };
      integral.add(squared_tail, from, to);
    }
  }
  return integral.total();
}

// A count below which no mass matters.
double first_count(const Frozen& frozen, double centre) {
  const double negligible = log(1e-12 / (centre + 1));
  if (frozen.log_density(0) > negligible) return 0;
  for (double step = std::floor(sqrt(centre)) + 1; step < centre; step *= 2) {
    if (frozen.log_density(centre - step) < negligible) return centre - step;
  }
  return 0;
}

// One walk up the mass function gives the cdf at every node, and with it the sum of squares.
double discrete_crps(const Frozen& frozen, double y) {
  const double centre = std::floor(frozen.response_at(0)), whole = std::floor(y);
  CountWalk walk([&](double k) { return exp(frozen.inner_log_density(k)); },
                 first_count(frozen, centre), 1);
  const double above_zero = -expm1(frozen.log_density(0));
  double score = std::max(walk.position() - y, 0.0), cdf = 0;
  while (walk.position() < frozen.greatest()) {
    const double first = walk.position();
    // The share of each unit interval of this panel that lies below y.
    const double below = first < whole ? 1 : first == whole ? y - whole : 0;
    const double last = first < whole ? whole - 1 : below > 0 ? whole : frozen.greatest() - 1;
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

double crps(const Frozen& frozen, double y) {
  return is_discrete(frozen.support()) ? discrete_crps(frozen, y) : continuous_crps(frozen, y);
}

}  // namespace distboost::families
