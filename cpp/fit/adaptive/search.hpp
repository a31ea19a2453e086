// Finds the next split of a tree, on the quadratic approximation of the likelihood.
#pragma once

#include "fit/adaptive/starts.hpp"

namespace distboost::adaptive {

class Search : Loss {
 public:
  // It looks at the first `rows` rows.
  Search(const Inputs& inputs, Index rows, ThreadPool& pool);

  // `at` has the tree's scores and curvatures, and `charge` is the price of each further weight.
  Split best_split(const Tree& tree, const RowValues& at, const std::vector<int>& usable,
                   double charge);

 private:
  double evaluate(const RowBlock& block, RowValues& values) override;
  TreeFit widened(Gate gate, std::vector<int> unused, double charge);

  const Inputs& inputs_;
  Index rows_;
  Starts starts_;
  TreeFitter fitter_;
  RowValues origin_;
};

}  // namespace distboost::adaptive
