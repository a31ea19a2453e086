// The tails of counts whose cdf has no closed form.
#pragma once

#include <type_traits>

#include "families/family.hpp"
#include "math/panels.hpp"

namespace distboost::families {

// The log of the mass from `first` to `last`, in either direction, until no more of it counts.
template <class Family, class T = decltype(std::declval<Family>().log_density(0))>
T log_mass_between(const Family& family, double first, double last) {
  const T at_first = family.log_density(first);
  const double unit = value(at_first);
  if (!(unit > -1e15)) return at_first;
  const int direction = last < first ? -1 : 1;
  const auto mass = [&](double k) { return exp(family.log_density(k) - unit); };
  CountWalk walk([&](double k) { return value(mass(k)); }, first, direction);
  T sum = 0.0;
  while (direction * (last - walk.position()) >= 0) {
    const CountPanel panel = walk.next(last, value(sum));
    if constexpr (std::is_same_v<T, double>) {
      sum += panel.sum;
    } else {
      for (int i = 0; i < panel.nodes; ++i) sum += panel.weight(i) * mass(panel.position(i));
    }
    if (!(panel.mass[panel.nodes - 1] * (abs(walk.position()) + 1) > 1e-16 * value(sum))) break;
  }
  return unit + log(sum);
}

template <class Family>
auto summed_tails(const Family& family, double y, double mean, double greatest) {
  // A tail of at least 0.001 is exact enough as a complement.
  constexpr double kNearOne = -1e-3;
  const auto lower = [&] { return from_lower(log_mass_between(family, y, 0)); };
  const auto upper = [&] { return from_upper(log_mass_between(family, y + 1, greatest)); };
  // A few counts below cost less than a long tail above.
  if (y < mean || (y < 32 && value(family.log_density(y + 1)) > -7)) {
    const auto tails = lower();
    return value(tails.lower) < kNearOne ? tails : upper();
  }
  const auto tails = upper();
  return value(tails.upper) < kNearOne ? tails : lower();
}

}  // namespace distboost::families
