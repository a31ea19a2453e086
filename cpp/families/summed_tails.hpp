// The tails of counts whose cdf has no closed form.
#pragma once

#include "families/family.hpp"
#include "math/panels.hpp"

namespace distboost::families {

// The log of the mass from `first` to `last`, in either direction, until no more of it counts.
template <class Family>
double log_mass_between(const Family& family, double first, double last) {
  const double unit = family.log_density(first);
  if (!(unit > -1e15)) return unit;
  const int direction = last < first ? -1 : 1;
  CountWalk walk([&](double k) { return exp(family.log_density(k) - unit); }, first, direction);
  double sum = 0;
  while (direction * (last - walk.position()) >= 0) {
    const CountPanel panel = walk.next(last, sum);
    sum += panel.sum;
    if (!(panel.mass[panel.nodes - 1] * (abs(walk.position()) + 1) > 1e-16 * sum)) break;
  }
  return unit + log(sum);
}

template <class Family>
LogTails<double> summed_tails(const Family& family, double y, double mean, double greatest) {
  // A tail of at least 0.001 is exact enough as a complement.
  constexpr double kNearOne = -1e-3;
  const auto lower = [&] { return from_lower(log_mass_between(family, y, 0)); };
  const auto upper = [&] { return from_upper(log_mass_between(family, y + 1, greatest)); };
  // A few counts below cost less than a long tail above.
  if (y < mean || (y < 32 && family.log_density(y + 1) > -7)) {
    const LogTails<double> tails = lower();
    return tails.lower < kNearOne ? tails : upper();
  }
  const LogTails<double> tails = upper();
  return tails.upper < kNearOne ? tails : lower();
}

}  // namespace distboost::families
