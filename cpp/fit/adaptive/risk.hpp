// The robust risk of a fit's state, as a function of the tree for one of its parameters.
#pragma once

#include "fit/adaptive/newton.hpp"

namespace distboost::adaptive {

class Risk : public Loss {
 public:
  // `start` has the predictors before any tree. A tree's predictions count in its one of `units`.
  Risk(FitState& state, ConstView start, double floor, std::vector<double> units);

  double unit(int k) const { return units_[k]; }
  // From now on the loss is in the tree of parameter k. The others are as the state has them.
  Loss& of(int k);
  // Moves the state's predictor k to a tree's predictions.
  void keep(int k, const Column& fitted);

  bool takes_all_rows() const override { return state_.likelihood().is_callback(); }
  double evaluate(const RowBlock& block, RowValues& values) override;
  void end_pass() override { moved_ = parameter_; }

 private:
  void write_predictor(int k, const Column& fitted, const RowRange& rows, double* out) const;

  FitState& state_;
  ConstView start_, prepared_;
  double floor_;
  std::vector<double> units_;
  int parameter_ = 0;
  int moved_ = kAllMoved;  // Since the cache was written.
  Aligned<double> cache_;
  std::vector<Table> scratch_;  // For each thread.
};

}  // namespace distboost::adaptive
