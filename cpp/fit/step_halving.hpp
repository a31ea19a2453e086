// Step halving, for every fit whose step may overshoot.
#pragma once

namespace distboost {

// Tries the shares 1, 1/2, 1/4, ... of a step. Returns the first that `accept` takes, or else zero.
template <class Accept>
double halve_until(int tries, const Accept& accept) {
  for (double share = 1; tries-- > 0; share /= 2) {
    if (accept(share)) return share;
  }
  return 0;
}

}  // namespace distboost
