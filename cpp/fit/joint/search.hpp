// The joint fit: scores choose the terms to try, Newton steps refit all that are in, and the
// marginal likelihood says which stay.
#pragma once

#include <vector>

#include "fit/joint/newton.hpp"

namespace distboost::joint {

// Predictors join the fit in stages, so that a scale or a shape cannot take over what belongs to a
// location. Until then they stay at their start.
struct Predictor {
  double start;
  bool has_constant;
  bool is_location;
  int constant_stage;
  int term_stage;
};

struct Plan {
  std::vector<Predictor> predictors;
  std::vector<TermSpec> terms;  // The first is the intercept.
  std::vector<Candidate> candidates;
  Scepticism scepticism;
  bool weights_are_counts = true;
  bool infers = true;
};

struct FittedEffect {
  int candidate;
  dense::Vector coefficients;
  double edf;
  double signal;
  double precision;  // What multiplies the term's own penalty; infinite if that part is out.
  Index entered;
};

struct Result {
  std::vector<double> constants;
  std::vector<FittedEffect> effects;  // The dense ones first, as in the covariance.
  std::vector<double> evidence;       // Of every candidate, in or out.
  Inference inference;
  std::vector<double> first_stage;  // Each row's log-likelihood after it.
  double risk = 0;
  double price = 0;
  int steps = 0;
  bool converged = false;
};

// `eta` holds the offsets, and is left with the predictors.
Result fit(const Likelihood& likelihood, const Sample& sample, const Plan& plan, View eta,
           ThreadPool& pool);

}  // namespace distboost::joint
