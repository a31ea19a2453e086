// All that the joint fit keeps for each row: scores, information, and the direction of a step.
#pragma once

#include <vector>

#include "base/reducer.hpp"
#include "fit/constants.hpp"
#include "fit/joint/row_information.hpp"
#include "fit/state.hpp"

namespace distboost::joint {

enum class Information {
  // Halfway between the observed information and an estimate of its expectation. It is positive in
  // each row, right on average, and never makes a step more than twice Newton's.
  kWorking,
  kObserved,
  // The same, from one-sided differences: good for a step, but not for a covariance.
  kRoughlyObserved,
};

// Of the change in the coefficients: its squared length under the information and the ridges.
struct StepSize {
  double information;
  double penalty;
};

class Rows {
 public:
  // `counts` says whether a weight is a number of copies, and not a sampling weight.
  Rows(FitState& state, ParameterSet locations, ParameterSet with_terms, bool counts);

  FitState& state() const { return state_; }
  Index size() const { return state_.rows(); }
  bool weights_are_counts() const { return counts_; }

  // Predictor k learns nothing from these rows, and does not move in them.
  void mask(int k, const std::vector<Index>& rows) { masked_rows_[k] = rows; }

  // Only these predictors move from now on.
  void set_free(ParameterSet free);
  ParameterSet free() const { return free_; }
  ParameterSet locations() const { return locations_; }

  // Works out each row's information about the free predictors at the present fit.
  void linearise(Information kind);
  Information kind() const { return kind_; }
  // How far the fit has moved since, in units of what one row says.
  double drift() const { return drift_; }
  // Times the weights.
  const RowInformation& information() const { return information_; }
  double total_information(int k) const { return total_information_[k]; }
  // Of two free predictors, where the working information was blended from it; or else NaN.
  double total_observed(int k, int l) const;
  double mean_information(int k) const { return total_information_[k] / state_.weights().total; }

  // The locations whose uncertainty bears on other free predictors. Averaging the likelihood over
  // it is REML's correction, for any family.
  ParameterSet uncertain_locations() const;
  // These locations, such as cutpoints, are taken as known in it.
  void set_certain(ParameterSet locations) { certain_ = locations; }
  // Without that correction, the fit is plain maximum likelihood.
  void set_restricted(bool is_restricted) { is_restricted_ = is_restricted; }
  // How much of it is made for location k. Its random effects always count in full.
  void set_reml_share(int k, double share) { reml_shares_[k] = share; }
  double reml_share(int k) const { return reml_shares_[k]; }
  // The parameters that join margins, and whether any is free.
  void set_dependence(ParameterSet parameters) { dependence_ = parameters; }
  bool are_margins_joined() const { return (dependence_ & free_).any(); }
  // Where an end of the support moves with the locations, that average is infinite. Only the local
  // curvature then counts, and only up to one deviation of a row's score.
  void set_moving_end(bool has_moving_end) { has_moving_end_ = has_moving_end; }
  bool has_moving_end() const { return has_moving_end_; }
  // These locations' own scores and information are averaged too, by three-point Gauss-Hermite
  // quadrature. At the mode alone, a binary response's random effects come out far too small.
  void set_averaged(ParameterSet locations);
  ParameterSet averaged() const { return averaged_; }
  // Beside a shape, a constraint or open rows, that average moves the fit far along a narrow ridge.
  // All curvatures are then averaged, and the search changes the variances in short steps.
  void set_damped(bool is_damped) { is_damped_ = is_damped; }
  bool is_damped() const { return is_damped_; }
  // The posterior variances of the predictors. Only those locations' are read.
  View variances() { return variances_.view(); }
  // Where margins are joined, their covariances count too. These are packed, for whole blocks.
  bool needs_covariances() const {
    return are_margins_joined() && uncertain_locations().count() > 1;
  }
  void set_covariances(Index first, ConstView covariances);

  // Brings `scores` and `dispersion` up to the present fit and variances.
  void update_scores();
  // Until the next update, makes the scores of predictor k aim at each row's own optimum. Under a
  // log link their quadratic then holds for large effects too, as a regression of log y does.
  void aim_scores(int k);
  // Times the weights.
  const double* scores(int k) const { return scores_.col(k); }
  // How many times more the scores vary than the information says; at least one.
  double dispersion(int k) const { return dispersion_[k]; }

  // The first call makes room for it, which few of a part's passes need. No task may be the first.
  View direction();
  // From now on, a step that need not be whole goes half as far.
  void relax() { is_relaxed_ = true; }
  // Moves along the direction as far as the quadratic holds, and returns that share of it.
  double step(const StepSize& size, bool all_or_nothing);

  // The start of a message to the parts: the constructor's arguments, and all that is `share`d.
  Fields message();
  void share(Fields& fields);
  // The passes that the methods above are made of. Each gives its sums over the rows that are here.
  std::vector<double> sum_derivatives();
  PerParameter sum_information(const std::vector<double>& of_derivatives);
  PerParameter sum_squared_scores();
  // Along the direction; and the largest move, in its predictor's largest steps.
  std::pair<double, double> sum_slope();

 private:
  // Where the rows lie in parts, replaces the sums of a pass by theirs.
  template <class Values, class... Arguments>
  void over_parts(Pass pass, Values& sums, Arguments&... arguments);
  void make_room();
  bool is_blended() const;
  void differentiate(const RowBlock& block, Information kind, const PerParameter& units,
                     View hessian);
  void average_hessians(const RowBlock& block, int j, const PerParameter& units, View hessian);
  std::vector<double> pool_blocks(Information kind, const PerParameter& units);
  ParameterSet wide() const;
  void wide_steps(const RowBlock& block, int k, double unit, double* steps) const;
  void factorise(const RowBlock& block, Information kind, const PerParameter& units);
  double widest_step(int k) const;
  // How much of a location's posterior variance counts, and up to what size.
  double variance_share(int k) const { return averaged_[k] ? 1 : reml_shares_[k]; }
  double largest_variance(int k) const;
  void add_covariance(const RowBlock& block, int j, int l, const double* covariances);
  void clear_masked(int k, double* column) const;

  FitState& state_;
  ParameterSet locations_, with_terms_, certain_, dependence_, free_, averaged_;
  std::vector<std::vector<Index>> masked_rows_;
  bool counts_, is_relaxed_ = false, is_restricted_ = true, has_moving_end_ = false,
                is_damped_ = false;
  RowInformation information_;
  Table variances_, scores_, direction_{0, 0};
  std::vector<Table> second_;  // For uncertain locations, the scores' second derivatives in it.
  Table crossed_{0, 0};        // Twice what their covariances add to each score.
  std::vector<RowHessians> hessians_;
  std::vector<Table> scratch_;
  PerParameter total_information_ = state_.zeros(), dispersion_ = state_.zeros();
  std::vector<double> observed_totals_;  // Packed, over the free predictors.
  PerParameter reml_shares_ = state_.zeros();
  Information kind_ = Information::kWorking;
  double drift_ = 0;
};

}  // namespace distboost::joint
