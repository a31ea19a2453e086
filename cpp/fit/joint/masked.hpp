// On few rows, effects that are out pass for noise and so mask each other: none pays its price
// until the others are in. They are found by maximising the evidence over the noise's variance too.
#pragma once

#include "fit/joint/quadratic.hpp"

namespace distboost::joint {

// Lets those of location k's trials enter that together leave far less noise. Says if any did.
// The fit must then be brought to its mode before the ridges are revised.
bool enter_masked(Model& model, Quadratic& quadratic, const Rows& rows, int k);

}  // namespace distboost::joint
