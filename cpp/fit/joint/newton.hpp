// One step of the joint fit: all coefficients of all predictors move together, after the ridges
// and the set of terms have been revised on the step's quadratic.
#pragma once

#include <memory>
#include <optional>

#include "fit/joint/wide/ridges.hpp"

namespace distboost::joint {

class Newton {
 public:
  Newton(Model& model, Rows& rows, Products& products, WideRidges& wide,
         const Dispersion& dispersion)
      : model_(model), rows_(rows), products_(products), wide_(wide), dispersion_(dispersion) {}

  // Brings the rows' scores up to date, and their information if the fit has drifted further.
  // An observed information that is not positive gives way to the working one.
  void refresh(double drift, Information kind = Information::kWorking);

  // Without a `least_gain` for changing a ridge, the ridges and the terms are held.
  Gains step(std::optional<double> least_gain);

  // While this is set, the rows keep their variances for as long as the locations have the same
  // terms. On very many rows those are costly, and too small to steer a search.
  bool keeps_variances = false;

  // Of the last step.
  WideRidges& wide() { return wide_; }
  Quadratic& quadratic() { return *quadratic_; }
  const Posterior& posterior() const { return *posterior_; }

 private:
  // The ridges and values before a step, one component of the working set after another.
  struct Before {
    std::vector<double> ridges;
    dense::Vector values;
  };

  void tune_sparse(Effect& effect, const dense::Vector& score, double least_gain, Gains& gains);
  bool needs_variances(const WorkingSet& set);
  Gains revise(std::optional<double> least_gain);
  Gains aim(std::optional<double> least_gain);
  StepSize set_direction(const dense::Vector& change);
  Component* most_shrunken(const Before& before);
  void undo_shrinking(const Before& before);

  Model& model_;
  Rows& rows_;
  Products& products_;
  WideRidges& wide_;
  Dispersion dispersion_;
  std::optional<Quadratic> quadratic_;
  std::unique_ptr<Posterior> posterior_;
  dense::Vector target_;
  bool variances_are_stale_ = true;
  std::vector<const Effect*> in_variances_;  // The locations' terms when those were worked out.
};

}  // namespace distboost::joint
