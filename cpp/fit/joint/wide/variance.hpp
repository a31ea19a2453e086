// The strength of a wide ridge, by REML on the Newton step's working response. The noise's variance
// is profiled out, as on many columns only the kinship of the rows tells the two apart.
#pragma once

#include "fit/joint/wide/term.hpp"

namespace distboost::joint {

// One predictor's scores.
struct Residuals {
  double rows;     // Their total weight.
  double squares;  // Their sum of squares.
  double used;     // The degrees of freedom of its dense effects.
  bool of_location;
};

// For an effect that is out, from the `sums` of the scores with its columns: sets its evidence, and
// returns the ratio to start from.
double offer(WideEffect& effect, const dense::Vector& sums, const Residuals& residuals);

// The evidence for an effect whose best ratio is its present one, with this `mode`.
double evidence_at_optimum(const WideEffect& effect, const dense::Vector& mode, double rows);

// One step of Fisher scoring from the mode, where the coefficients have the sum of `squares`. It is
// taken if it gains more than `least_gain`, and returns that gain.
double tune(WideEffect& effect, double squares, const Residuals& residuals, double least_gain);

}  // namespace distboost::joint
