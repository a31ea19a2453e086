// The wide ridges of a joint fit. They are eliminated from each Newton step, so that the other
// terms are judged as in a mixed model, and they then take their part of that step.
#pragma once

#include "fit/joint/dispersion.hpp"
#include "fit/joint/wide/absorption.hpp"
#include "fit/joint/wide/shrinkage.hpp"
#include "fit/joint/wide/system.hpp"
#include "fit/joint/wide/variance.hpp"

namespace distboost::joint {

class WideRidges {
 public:
  WideRidges(const std::vector<WideCandidate>& candidates, const Copies& copies, Model& model,
             Rows& rows, const Dispersion& dispersion);

  const std::vector<WideEffect>& effects() const { return effects_; }
  const Copies& copies() const { return copies_; }
  Absorption& absorption() { return absorption_; }
  const Absorption& absorption() const { return absorption_; }
  // See `set_shrinkage`.
  const dense::Matrix& coupling() const { return coupling_; }
  // Whether any is in, or has a value left. If not, only `enter` may be called.
  bool is_active() const;
  // Whether any is in predictor k.
  bool has(int k) const { return has_any(in_, k); }
  // Whether any has entered or is leaving, so that the scores are not yet those after them.
  bool is_unsettled() const { return is_unsettled_; }

  // Lets those of the `open` predictors enter that pay their price or must. Says whether any did.
  bool enter(ParameterSet open, int version, bool only_forced);
  // Of the information in a column of predictor k, about the share that they leave.
  double share_left(int k) const;

  // The stages of a step, in order. `absorb` takes their part out of the quadratic's information.
  void absorb(Quadratic& quadratic);
  // Makes `target` and their own steps the mode of the whole quadratic. With a `least_gain` their
  // ridges are revised, and what that gained is returned.
  double aim(Quadratic& quadratic, dense::Vector& target, std::optional<double> least_gain);
  // Adds their steps to the rows' direction, whose penalty so far is given.
  StepSize add_direction(double penalty);
  void move(double share);

  void share(Fields& fields);
  // After that was read, adds their effects to `eta`.
  void restore(View eta);

 private:
  struct Step {
    dense::Vector value, fitted;
  };

  Residuals residuals_of(int k, const dense::Vector& scores) const;
  Stack solve(Quadratic& quadratic, Posterior& others, dense::Vector& target, double tolerance);
  double revise(const Stack& scores, double least_gain);
  void list_effects();
  Stack steps();  // Of the coefficients of those that are in.
  Step& step_of(const WideEffect* effect) { return steps_[effect - effects_.data()]; }

  const Copies& copies_;
  Model& model_;
  Rows& rows_;
  double strictness_;
  std::vector<WideEffect> effects_;
  std::vector<WideEffect*> in_;
  std::vector<Step> steps_;
  bool is_unsettled_ = false;
  dense::Matrix coupling_;
  Absorption absorption_;
};

}  // namespace distboost::joint
