// The distribution of the effects of a predictor's lines, learnt from all of them (empirical
// Bayes). It is a mixture of Normals about zero, as in Stephens's adaptive shrinkage. A line is
// known to it by its chi-square: its squared estimate over that estimate's variance.
#pragma once

#include <vector>

#include "base/fields.hpp"
#include "math/dense.hpp"

namespace distboost::joint {

// The evidence of a line under the ridge that suits it best, and the inverse of that.
double line_evidence(double chi2);
double line_chi2(double evidence);

class LinePrior {
 public:
  LinePrior() = default;
  // Of the `unseen` lines it is known only that a screening found them weaker than the others.
  // Selection takes the lines from `clear` on.
  LinePrior(const std::vector<double>& chi2, double unseen, double clear);

  // The posterior mean of an effect over its estimate.
  double shrinkage(double chi2) const;
  // What the lines below `clear` are expected to gain in the log-likelihood of as many new rows.
  double weak_gain() const { return weak_gain_; }
  // Nearly all of that is gained by those from here on.
  double least_chi2() const { return least_chi2_; }

  void share(Fields& fields);

 private:
  dense::Vector likelihoods(double chi2) const;

  dense::Vector variances_, shares_;  // Of the mixture's components, in units of the estimate's.
  double weak_gain_ = 0, least_chi2_ = 0;
};

}  // namespace distboost::joint
