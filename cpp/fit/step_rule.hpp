// How far an update goes, and which parameter gets it.
#pragma once

#include <memory>

#include "fit/constants.hpp"
#include "fit/selector.hpp"

namespace distboost {

// The staged start of Newton steps: shapes and dependence wait for locations and scales.
// While any parameter is held, only the others move, and only by terms with a large gain. The stage
// ends once each of them has had a turn without one.
struct FirstStage {
  ParameterSet held;
  // The least fall in risk that a term's whole Newton step must promise.
  double least_gain = 0;
  // Turns since the last update.
  int idle_turns = 0;
};

struct Update {
  int parameter = -1;         // Negative if nothing was updated.
  int learner = -1;           // Negative if only the constants moved.
  double length = 0;          // The multiple of the chosen learner's fit that was added.
  double risk_reduction = 0;  // The fall in risk that is due to the learner.
  PerParameter shift;         // Of the constants. Empty if nothing was updated.
};

class StepRule {
 public:
  virtual ~StepRule() = default;

  // Updates the best of these parameters, for each of which the selector has just chosen.
  virtual Update step(const std::vector<int>& parameters) = 0;
};

// gamboostLSS's ways to put the scores of all parameters on one scale before a fixed step.
enum class Stabilization { kNone, kMad, kL2 };

// The published algorithm: nu times the fit, on the parameter where that leaves the least risk.
// With `halves` a step is halved until the risk falls, as one that leaves the support must be.
std::unique_ptr<StepRule> fixed_steps(FitState& state, Selector& selector, double nu,
                                      Stabilization stabilization, bool halves);

// nu times Newton's step along the fit, after which the constants return to their optimum.
std::unique_ptr<StepRule> newton_steps(FitState& state, Selector& selector,
                                       ConstantFitter& constants, const FirstStage& stage,
                                       double nu);

}  // namespace distboost
