// Component-wise boosting of additive predictors.
#pragma once

#include <vector>

#include "fit/learners/specs.hpp"
#include "fit/step_rule.hpp"

namespace distboost {

inline constexpr int kAnyParameter = -1;

struct BoostingPlan {
  // For each turn, the parameter to update (cyclic) or kAnyParameter (noncyclic).
  std::vector<int> turns;
  bool newton = true;
  double nu = 0;
  Stabilization stabilization = Stabilization::kNone;
  bool halves = false;
  bool skip_hopeless = true;
  // Fixed steps have diverged once the risk is above this.
  double risk_limit = 0;
  // End on reaching this many distinct pairs of a parameter and a term; zero for no such limit.
  Index distinct_terms = 0;
  // End on choosing a learner at or past this place in the list.
  int first_shadow = 0;
  // End with the first stage.
  bool first_stage_only = false;
};

enum class Ending { kAllTurns, kConverged, kDiverged, kEnoughTerms, kShadow, kReleased };

// One entry per update. The risks begin with those at the start.
struct BoostingPath {
  std::vector<Index> turn;
  std::vector<int> parameter;
  std::vector<int> learner;
  std::vector<double> risk_reduction;
  std::vector<double> risk;
  std::vector<double> held_out_risk;
  std::vector<double> shifts;        // One per parameter for each update.
  std::vector<double> coefficients;  // The steps, one after another.
  Ending ending = Ending::kAllTurns;
  Index products = 0;
};

// Advances `eta`, the constants' `hessian` and the `stage` in place. A later call that starts from
// them goes on exactly as one long call would have.
BoostingPath boost(const Likelihood& likelihood, const Sample& sample,
                   const std::vector<LearnerSpec>& specs, const Candidates& candidates,
                   const BoostingPlan& plan, View eta, std::vector<double>& hessian,
                   FirstStage& stage, int threads, Progress& progress);

}  // namespace distboost
