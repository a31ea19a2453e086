// The normal equations of wide ridges, solved by conjugate gradients from products with their
// columns alone.
#pragma once

#include "fit/joint/quadratic.hpp"
#include "fit/joint/wide/term.hpp"

namespace distboost::joint {

// A matrix for each predictor, or for each effect. All have a column for each right-hand side, and
// an empty one is zero.
using Stack = std::vector<dense::Matrix>;

void add(const Stack& from, double times, Stack& to);

// X'U for each effect. Without `with_rest`, only for its basis.
Stack wide_sums(const std::vector<WideEffect*>& effects, const Stack& rows, bool with_rest);

// The prior precision times each effect's coefficients.
Stack penalised(const std::vector<WideEffect*>& effects, const Stack& coefficients);

// Below, X has the effects' columns, Z those of a working set, and W is the rows' information.
class WideSystem {
 public:
  // The working set's coefficients follow the effects' by `others`, if there is one. With
  // `is_rough`, only the sparse ones do, and the effects have only their bases.
  WideSystem(const std::vector<WideEffect*>& effects, const Rows& rows, const WorkingSet& set,
             Posterior* others, bool is_rough);

  Stack to_rows(const dense::Matrix& coefficients) const;  // ZB
  dense::Matrix from_rows(const Stack& rows) const;        // Z'WU
  Stack weigh(const Stack& rows) const;                    // WU, in the effects' predictors
  Stack sums(const Stack& rows) const { return wide_sums(effects_, rows, !is_rough_); }
  // What the working set's coefficients do about these scores of theirs.
  dense::Matrix response(const dense::Matrix& scores) const;
  // The rows less what those coefficients fit of them.
  Stack residuals(Stack rows) const;

  struct Solution {
    Stack coefficients, left;  // The second is what is left of the right-hand sides.
    Stack fitted;              // For each effect, XB.
  };
  // Until twice the gain that is left is below `absolute`, or this share of it.
  Solution solve(Stack right, double relative, double absolute) const;
  // Each predictor's sum of its effects'.
  Stack by_predictor(const Stack& fitted) const;

 private:
  Stack times(const Stack& coefficients) const;
  Stack precondition(const Stack& sums) const;
  dense::Matrix weigh(const Stack& rows, int k) const;

  const std::vector<WideEffect*>& effects_;
  const Rows& rows_;
  const WorkingSet& set_;
  Posterior* others_;
  bool is_rough_;
};

}  // namespace distboost::joint
