// The joint fit: scores choose the terms to try, Newton steps refit all that are in, and the
// marginal likelihood says which stay.
#pragma once

#include "fit/joint/fit.hpp"

namespace distboost::joint {

class Search {
 public:
  Search(const Plan& plan, FitState& state, ThreadPool& pool);

  void open_stage(int stage);
  void select(bool is_last);
  bool unmask();
  // Says whether any predictor has a prior for its lines. If so, a few rounds must follow.
  bool learn_line_priors();
  void average_lines();
  bool converge();
  Result result();

  // All that it has learnt, but for what follows from the rows.
  void share(Fields& fields);
  // After that was read, brings the rows there from the predictors that the fit `began` with.
  void restore(ConstView began);

  std::function<void()> before_step = [] {};

 private:
  std::vector<Effect*> make_offers(bool (*is_wanted)(const Effect&));
  void admit(Effect& effect);
  bool choose_trials(bool& tries_all);
  bool enter_wide(bool only_forced);
  // Whether the rows are so many, beside the columns, that steps are costly and averages stable.
  double settle();
  bool is_long();
  double tolerance();
  ParameterSet free() const;
  void refresh(double drift) {
    newton_.refresh(drift, is_newton_ ? Information::kRoughlyObserved : Information::kWorking);
  }
  Gains step(double drift, std::optional<double> least_gain);

  const Plan& plan_;
  FitState& state_;
  ThreadPool& pool_;
  Model model_;
  Rows rows_;
  Products products_;
  WideRidges wide_;
  Newton newton_;
  SharedRidge shared_;
  int stage_ = 0, version_ = 0, steps_ = 0;
  // How far each constant has been moved alone, and so in the masked rows too.
  PerParameter shifts_ = state_.zeros();
  bool has_moved_ = true;
  bool has_kept_ = false;  // See `Newton::keeps_variances`.
  // Plain maximum likelihood converges quadratically on the observed information, once it is near.
  bool is_newton_ = false;
};

}  // namespace distboost::joint
