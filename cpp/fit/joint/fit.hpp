// What a joint fit is told, and the order of its phases.
#pragma once

#include <functional>
#include <vector>

#include "fit/joint/report.hpp"

namespace distboost::joint {

// Predictors join the fit in stages, so that a scale or a shape cannot take over what belongs to a
// location. Until then they stay at their start.
struct Predictor {
  double start;
  bool has_constant;
  bool is_location;
  bool is_dependence;
  int constant_stage;
  int term_stage;
  double screened_out;  // Lines that the same rows have already rejected.
  double ridge;         // Draws the constant towards its start.
  double reml_share;    // See `Rows::set_reml_share`.
  // Where a location can make the response certain, a dispersion could too, and must not.
  std::vector<Index> separated_rows;
};

struct Plan {
  std::vector<Predictor> predictors;
  std::vector<TermSpec> terms;  // The first is the intercept.
  std::vector<Candidate> candidates;
  std::vector<WideCandidate> wide;
  Copies copies;  // For those.
  Dispersion dispersion;
  // If given: for each predictor, the chi-squares of its rejected lines at these predictors.
  std::function<std::vector<std::vector<double>>(ConstView)> score_outside;
  // If given, it gets a snapshot of the search before each step. A fit can go on from a `saved`
  // one, which has coefficients and no rows. So it ends at the same optimum, but not on the same
  // bits.
  std::function<void(const std::vector<double>&)> save;
  std::vector<double> saved;
  bool weights_are_counts = true;
  bool is_restricted = true;        // See `Rows::set_restricted`.
  bool is_damped = false;           // See `Rows::set_damped`.
  bool averages_locations = false;  // Beside their random effects; see `Rows::set_averaged`.
  bool has_moving_end = false;
  bool infers = true;

  ParameterSet locations() const;
  ParameterSet with_terms() const;
};

// `eta` holds the offsets, and is left with the predictors. Parts must be at the starts.
Result fit(const Likelihood& likelihood, const Sample& sample, const Plan& plan, View eta,
           ThreadPool& pool);

}  // namespace distboost::joint
