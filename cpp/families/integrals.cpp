// The CRPS and the moments of any family, for those with no closed form.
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
// a density may have a cusp, and at `cut`; `f(x, below the cut)` may jump there.
template <class Function>
double integrate_axis(Integral integral, const Bulk& bulk, double cut, Function f) {
  std::vector<double> ends = {-kInfinity, 0, cut, kInfinity};
  if (abs(bulk.middle) > bulk.width) ends.push_back(bulk.middle);
  std::sort(ends.begin(), ends.end());
  // The finite pieces come first, so that the tails' errors are judged against most of the total.
  for (const bool outer : {false, true}) {
    for (std::size_t i = 1; i < ends.size(); ++i) {
      double from = ends[i - 1], to = ends[i];
      if (from == to || std::isinf(to - from) != outer) continue;
      const bool below = to <= cut;
      if (abs(to - bulk.middle) < abs(from - bulk.middle)) std::swap(from, to);
      integral.add([&](double x) { return f(x, below); }, from, to);
    }
  }
  return integral.total();
}

double continuous_crps(const Frozen& frozen, double y) {
  const Bulk bulk(frozen);
  return integrate_axis(
      Integral(bulk.width, 0.2 * bulk.spread, 1e-6), bulk, frozen.position_of(y),
      [&](double x, bool below) {
        const LogTails<double> tails = frozen.log_tails(frozen.response_at(x));
        return exp(2 * (below ? tails.lower : tails.upper) + frozen.log_stretch(x));
      });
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

double absolute_moment(const Frozen& frozen, double about, int order) {
  const Bulk bulk(frozen);
  return integrate_axis(
      Integral(bulk.width, 0.1 * std::pow(bulk.spread, order), 1e-8), bulk, 0, [&](double x, bool) {
        const double y = frozen.response_at(x);
        return exp(order * log(abs(y - about)) + frozen.log_density(y) + frozen.log_stretch(x));
      });
}

}  // namespace distboost::families
