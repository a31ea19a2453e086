// The wide ridges of a joint fit. They are eliminated from each Newton step, so that the other
// terms are judged as in a mixed model, and they then take their part of that step.
#pragma once

#include "fit/joint/dispersion.hpp"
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
  // See `set_shrinkage`.
  const dense::Matrix& coupling() const { return coupling_; }
  // Whether any is in, or has a value left. If not, only `enter` may be called.
  bool is_active() const;
  // Whether any is in predictor k.
  bool has(int k) const;
  // Whether any has entered or is leaving, so that the scores are not yet those after them.
  bool is_unsettled() const { return is_unsettled_; }

  // Lets those of the `open` predictors enter that pay their price or must. Says whether any did.
  bool enter(ParameterSet open, int version, bool only_forced);
  // Of the information in a column of predictor k, about the share that they leave.
  double share_left(int k) const;

  // The stages of a step, in order. `absorb` takes their part out of the quadratic's information.
  void absorb(Quadratic& quadratic);
  // Notes the covariance that this leaves the working set.
  void observe(const WorkingSet& set, const Blocks& covariance, const SparseMatrix& penalty);
  // From the working set's share of some rows' variances to the whole. `out` is as in
  // `Products::row_variances`.
  void complete_variances(Index first, View out) const;
  // Makes `target` and their own steps the mode of the whole quadratic. With a `least_gain` their
  // ridges are revised, and what that gained is returned.
  double aim(Quadratic& quadratic, dense::Vector& target, std::optional<double> least_gain);
  // Adds their steps to the rows' direction, whose penalty so far is given.
  StepSize add_direction(double penalty);
  void move(double share);

  // After the last step: the working set's, which is exact for the kept terms.
  Blocks covariance(Quadratic& quadratic);

 private:
  struct Step {
    dense::Vector value, fitted;
  };

  Residuals residuals_of(int k, const dense::Vector& scores) const;
  dense::Matrix absorbed_by_bases(Quadratic& quadratic);
  dense::Vector shares_left_by_rest(const WorkingSet& set) const;
  Blocks whole_information(const Quadratic& quadratic) const;
  Stack solve(Quadratic& quadratic, Posterior& others, dense::Vector& target, double tolerance);
  double revise(const Stack& scores, double least_gain);
  void sharpen(Quadratic& quadratic);
  void list_effects();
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

  // What `absorb` took, each dense column's regression on the bases, and what the rest left of it.
  Blocks absorbed_;
  Stack regressions_;
  dense::Vector left_by_rest_;
  // For each predictor: the dense effects' edf, the variance that the sparse ones add to a row that
  // is left out, and the share of their variance in a row that adds to the ridges' own.
  PerParameter dense_edf_, noise_, factors_;
  std::vector<dense::Vector> variances_;
};

}  // namespace distboost::joint
