// The staged start of Newton steps: shapes and dependence wait for locations and scales.
#pragma once

#include "fit/constants.hpp"

namespace distboost {

// While any parameter is held, only the others move, and only by terms with a large gain. The stage
// ends once each of them has had a turn without one.
struct FirstStage {
  ParameterSet held;
  // The least fall in risk that a term's whole Newton step must promise.
  double least_gain = 0;
  // Turns since the last update.
  int idle_turns = 0;
};

}  // namespace distboost
