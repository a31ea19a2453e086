// A ridge on more columns than their cross-products could be formed for.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "fit/joint/model.hpp"

namespace distboost::joint {

// Centred columns X, turned so that the first are their principal components. The ridge is blind to
// the turn. pkg/distboost/fit/joint/spectrum.py makes it.
struct WideDesign {
  Eigen::Map<const dense::Matrix> basis{nullptr, 0, 0};
  // The eigenvalues of X'X under the `Copies`: the basis's, then the nodes of a quadrature of the
  // rest. Each stands for `counts` directions.
  dense::Vector values, counts;
  // If the basis does not span X, the products with the rest: XB and X'U.
  Index rest_columns = 0;
  std::function<dense::Matrix(const dense::Matrix&)> rest_times, rest_sums;

  Index rank() const { return basis.cols(); }
  Index nodes() const { return values.size() - rank(); }
  Index columns() const { return rank() + rest_columns; }
  // The sum of some value over the directions of the rest; and of their eigenvalue to a power.
  double rest_sum(const dense::Vector& of_each) const {
    return dense::dot(counts.tail(nodes()), of_each.tail(nodes()));
  }
  double rest_moment(int power) const { return rest_sum(values.array().pow(power)); }
};

// How many rows each row counts as. Other weights are part of its information.
struct Copies {
  Eigen::ArrayXd of_rows;
  double total = 0;
};

// A predictor's sparse effects, as noise of this variance in this share of all directions.
struct Noise {
  double share = 0, variance = 0;

  // The mean over the directions of 1 / (1 + information * (noise + `other`)).
  double left(double information, double other) const {
    return (1 - share) / (1 + information * other) + share / (1 + information * (other + variance));
  }
};

// One such ridge in one predictor.
struct WideCandidate {
  int parameter;
  const WideDesign* design;
  Entry entry;
  std::optional<double> df, lambda;
  std::vector<int> within;  // The other candidates whose columns it has too.
};

struct WideEffect : WideCandidate {
  // The ridge over a row's mean information, so that it follows the scale.
  double ratio = kOut;
  dense::Vector value, fitted;  // Its coefficients, and what they add to each row; or empty.
  double evidence = 0;
  Index entered = 0;
  int departures = 0, examined = -1;
  double last_change = 0, damping = 1;  // Of the log of its variance.

  // What `set_shrinkage` works out.
  double ridge = kOut;
  // Its row of the prior precision of the effects that are in, whose diagonal is the ridge. It is
  // empty unless the effect is tied to those of other margins.
  dense::Vector ties;
  double information = 0;   // Of a row, were all alike and the predictor without other effects.
  dense::Vector variances;  // A posteriori, in each direction of the design.
  double absorbed = 0;      // How many rows' worth of the predictor's scores the ridges take up.

  // What `Absorption` works out: the dense columns' regression on its basis, and what their
  // coefficients take of its degrees of freedom.
  dense::Matrix regression;
  double overlap = 0;

  bool is_in() const { return ratio < kOut; }
  bool is_tied() const { return ties.size() > 0; }
  bool is_tuned() const { return !lambda && !df && !is_tied(); }
  // The share of a signal that is fitted, in each direction of the design.
  dense::Vector shares() const { return 1 - ridge * variances.array(); }
  double edf() const { return design->counts.dot(shares()); }
};

inline bool has_any(const std::vector<WideEffect*>& effects, int k) {
  return std::any_of(effects.begin(), effects.end(), [k](auto own) { return own->parameter == k; });
}

}  // namespace distboost::joint
