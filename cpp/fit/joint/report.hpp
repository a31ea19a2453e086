// What a finished joint fit gives back.
#pragma once

#include <vector>

#include "fit/joint/newton.hpp"
#include "fit/joint/shared_ridge.hpp"

namespace distboost::joint {

struct FittedEffect {
  int candidate;
  dense::Vector coefficients;
  double edf;
  double signal;     // Half the information-weighted sum of squares of its centred values.
  double precision;  // What multiplies the term's own penalty; infinite if that part is out.
  Index entered;
};

struct FittedTie {
  std::vector<int> candidates;
  dense::Matrix precision;  // Its diagonal is their effects'.
};

struct Result {
  dense::Vector constants;
  std::vector<FittedEffect> effects;
  std::vector<FittedTie> ties;
  std::vector<FittedEffect> wide;  // Their candidates are among the wide ones.
  std::vector<double> wide_evidence;
  std::vector<double> evidence;     // Of every candidate, in or out.
  std::vector<double> prices;       // What a further line of each predictor would have to pay.
  std::vector<double> first_stage;  // Each row's log-likelihood after it, or the parts' position.
  double risk = 0;
  int steps = 0;
  Index shared = 0;  // The effects under the shared ridge.
  bool converged = false;

  // The effects are dense, then sparse, then lines under the shared ridge. The constants and the
  // dense effects' coefficients are `loadings` times directions that each have a plain ridge.
  dense::Matrix loadings;
  dense::Vector ridges;
  dense::Matrix covariance;    // Of those directions.
  dense::Matrix smoothing;     // F, where FF' is what the ridges' uncertainty adds to `covariance`.
  dense::Matrix smooths;       // Likewise for smooths, by dense and sparse coefficient.
  dense::Matrix crossed;       // A row for each sparse coefficient, with the directions.
  SparseMatrix precision;      // Of the sparse coefficients, given the directions.
  dense::Vector variances;     // Of the sparse coefficients and the shared lines.
  std::vector<double> pivots;  // Each shared line turns about this value of its column.
  bool is_observed = false;    // Whether it inverts the observed information.
  double leave_one_out_risk = 0;
  // Those that the fit set to zero, by row and times the weights, if they are not the likelihood's.
  dense::Matrix averaged_scores;
};

// Describes the last step, with the `scales` set for new rows. Unless it `infers`, the last group
// of fields stays empty.
Result report(Model& model, Rows& rows, Products& products, Newton& newton,
              const SharedRidge& shared, ParameterSet scales, bool infers);

}  // namespace distboost::joint
