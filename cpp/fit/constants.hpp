// Maximum likelihood for one constant added to each predictor.
#pragma once

#include <bitset>
#include <vector>

#include "fit/state.hpp"

namespace distboost {

using ParameterSet = std::bitset<kMaxParameters>;

// BFGS on constants that are scaled by the root of their current curvature. What it has learnt
// about their correlation stays useful as the fit goes on, so one step usually suffices.
class ConstantFitter {
 public:
  // `hessian` is what `hessian()` gave at the end of an earlier run, or empty.
  explicit ConstantFitter(FitState& state, std::vector<double> hessian = {});

  // Moves the constants that are not `fixed` to their optimum, until less than `precision` a row is
  // to be gained. Returns how far each moved.
  PerParameter solve(ParameterSet fixed = {}, double precision = 1e-19);

  // Catches up after a term has lowered the risk by `term_gain`.
  PerParameter follow(double term_gain);

  // `follow` leaves these constants where they are.
  void hold(ParameterSet held) { held_ = held; }

  const std::vector<double>& hessian() const { return hessian_; }

 private:
  struct Step {
    PerParameter shift;
    double gain = 0;   // Of Newton's whole step.
    double share = 1;  // How much of that the bounds allow.
  };

  // A constant leaves its soft bounds only for a gain above `least_gain`.
  PerParameter descend(double tolerance, double least_gain, ParameterSet fixed);
  Step propose(double least_gain, ParameterSet fixed) const;
  bool line_search(Step& step);
  void update_hessian(const PerParameter& shift, const FitState::Totals& before);
  void reset_hessian();

  FitState& state_;
  std::vector<double> hessian_;
  ParameterSet held_;
};

}  // namespace distboost
