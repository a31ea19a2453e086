// Turns each row's observed information into the working one, by mixing in its expectation.
#pragma once

#include <vector>

#include "fit/state.hpp"
#include "math/dense.hpp"

namespace distboost::joint {

// The expectation is estimated as D R D: D has the roots of the family's own curvatures, and R is
// one matrix for all rows, which makes the totals those of the observed information.
// The views have one block's packed matrices.
class Blend {
 public:
  Blend(const FitState& state, std::vector<int> free, ParameterSet averaged);

  // First `add` some blocks to so many sums, then `estimate` R from them, and then `mix`.
  Index sums() const { return 2 * entries_ + count_; }
  void add(const RowRange& block, ConstView observed, double* sums) const;
  void estimate(const double* sums);
  void mix(const RowRange& block, View matrices) const;

 private:
  template <class At>
  void load(At at, const RowRange& block, ConstView matrices, simd::Pack* roots,
            simd::Pack* observed, simd::Pack* products) const;

  const FitState& state_;
  std::vector<int> free_;
  int count_, entries_;
  ParameterSet averaged_;
  dense::Matrix ratios_, correlations_;
  // What the rows of negative observed information leave of the others' total.
  dense::Vector net_shares_;
  bool is_narrow_ = false;
};

}  // namespace distboost::joint
