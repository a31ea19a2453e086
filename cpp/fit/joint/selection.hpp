// Entries, ridges and departures of the dense effects. All are decided on the quadratic of one
// Newton step, so none costs a pass over the rows.
#pragma once

#include "fit/joint/ridge.hpp"
#include "fit/joint/working_set.hpp"

namespace distboost::joint {

// What a term or a part must gain beyond its price to enter, so that it does not leave at once.
inline constexpr double kEntryMargin = 0.05;

// The log of the ridge that a component's rule gives it. `search()` gives the one of most evidence.
double ridge_by_rule(const Effect& effect, const Component& component, const Profile& profile,
                     const RidgeRange& range, double mean_information,
                     const std::function<double()>& search);

class Selection {
 public:
  // `information` is the diagonal before any sweep.
  Selection(Model& model, const WorkingSet& set, Sweep& sweep, dense::Vector information,
            const Rows& rows);

  // Lets the effects on trial enter, the best first. Returns their evidence beyond the price.
  double enter_trials();
  // Gives each ridge in turn its best value, unless that gains less than `least_gain`.
  double tune_ridges(double least_gain);
  // Takes out the effects whose evidence is below their price. Returns by how much it was.
  double remove_weak();

  // The posterior mode within the shape constraints.
  dense::Vector constrained_mode() const { return constrain(constrained_).mode; }

 private:
  struct Projection {
    dense::Vector mode;
    double cost;  // In penalised log-likelihood.
  };

  Optimum optimum(const Effect& effect, const Component& component, double* now = nullptr) const;
  double enter_best_pair();
  double evidence_out(const Effect& effect) const;
  double evidence_in(const Effect& effect) const;
  bool may_leave(const Effect& effect, const Component& component) const;
  void set_ridge(Component& component, double ridge);
  Projection constrain(const std::vector<const Effect*>& effects) const;

  Model& model_;
  Sweep& sweep_;
  dense::Vector information_;
  const Rows& rows_;
  std::vector<Effect*> effects_;
  std::vector<const Effect*> constrained_;
};

}  // namespace distboost::joint
