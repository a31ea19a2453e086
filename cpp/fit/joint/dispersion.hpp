// How much more an effect's scores vary than its information says. Its evidence is scaled by that,
// so that a wrong family, sampling weights or related rows do not make the fit too sure of itself.
#pragma once

#include "fit/joint/quadratic.hpp"

namespace distboost::joint {

struct Dispersion {
  const Design* groups = nullptr;  // Of rows that may depend on each other.
  double strictness = 1;           // A further factor, which held-out rows may choose.

  // Taking the rows as independent. Kept terms and random effects have only that of sampled groups.
  double of_rows(const Effect& effect, const Rows& rows) const;
  // Sets that of each effect in the working set.
  void set(Quadratic& quadratic, const Rows& rows) const;
};

}  // namespace distboost::joint
