// The tails of small counts, by a recursion for their masses.
#pragma once

#include "families/family.hpp"

namespace distboost::families {

// `next(k, mass, before)` is the mass at k + 1, from those at k and k - 1. The tails are NaN from
// y = `most` on, and where the upper one would lose digits as a complement.
template <class T, class Next>
LogTails<T> recursive_tails(Pack y, double most, const T& log_zero, Next next, double rough = 0) {
  const Mask is_short = (y == 0.0) | ((y < most) & (value(log_zero) > -600.0));
  const Pack last = select(is_short, y, 0.0);
  // In units of the mass at zero.
  T mass = 1.0, before = 0.0, sum = 0.0;
  for (double k = 0; any(last > k); ++k) {
    before = std::exchange(mass, select(last > k, next(k, mass, before), 0.0));
    sum = sum + mass;
  }
  const T lower = log_zero + log1p(sum);
  const Mask holds = is_short & (value(lower) <= 3e-4 * (value(log_zero) - 10 * rough));
  return select(holds, from_lower(lower), LogTails<T>{kNaN, kNaN});
}

// The same for a mass that grows by the factor (first + growth k) / (k + 1), which is Panjer's
// class. `rest(mask)` gives the tails in the lanes that are left.
template <class T, class Rest>
LogTails<T> panjer_tails(Pack y, const T& log_zero, const T& first, const T& growth, Rest rest) {
  LogTails<T> tails = recursive_tails(y, 128, log_zero, [&](double k, const T& mass, const T&) {
    return mass * ((first + growth * k) * (1 / (k + 1)));
  });
  const Mask is_left = (y == y) & ~(value(tails.lower) == value(tails.lower));
  replace(tails, is_left, [&] { return rest(is_left); });
  return tails;
}

// Without a closed form, a recursion is the quicker way up to this count.
inline constexpr double kLongRecursion = 1024;

}  // namespace distboost::families
